# Folds shell scripts into one line, and prints a C file that holds it as `name`.
/^[ \t]*(#|$|\. )/ { next }

{
	sub(/^[ \t]+/, "")
	sub(/\$!$/, "$! ")
}

/['\\]|!([^ ]|$)/ {
	print FILENAME ":" FNR ": some login shell would change this line" >"/dev/stderr"
	failed = 1
}

{
	line = line separator $0
	separator = ($0 ~ /(^| )(then|do|else|in|[{(&]|;;)$/) ? " " : "; "
}

END {
	if (failed)
		exit 1
	gsub(/["?]/, "\\\\&", line)
	print "extern const char " name "[];"
	print "const char " name "[] = \"" line "\";"
}
