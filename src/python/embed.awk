# Prints the C table of runtime.h. Each file needs at least one line.
BEGIN {
	print "#include \"python/runtime.h\"\nconst struct python_file python_runtime[] = {"
}

FNR == 1 {
	path = FILENAME
	sub(/.*src\/python\/runtime\//, "", path)
	printf "%s{ \"%s\",\n", (NR > 1 ? "},\n" : ""), path
}

{
	gsub(/[\\"?]/, "\\\\&")
	printf "\t\"%s\\n\"\n", $0
}

END {
	print "},\n{ 0 } };"
}
