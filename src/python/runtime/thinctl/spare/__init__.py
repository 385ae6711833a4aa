"""Stand-ins for libraries that come with Salt. A host's own library is preferred."""
