"""The Python side of thin/python.h. It must run on Python 3.6, and every import delays it."""
