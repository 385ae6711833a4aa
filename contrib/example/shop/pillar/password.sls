# Choose your own, and encrypt it with the gpg renderer before you commit it.
database_password: "change me: it's public"
