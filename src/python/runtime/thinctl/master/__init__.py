"""The part of the runtime that runs only on the master: renderers and external pillars."""
