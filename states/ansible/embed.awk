# Prints a C file that holds a Python program as `name`.
BEGIN {
	printf "extern const char %s[];\nconst char %s[] =\n", name, name
}

{
	gsub(/[\\"?]/, "\\\\&")
	printf "\t\"%s\\n\"\n", $0
}

END {
	print ";"
}
