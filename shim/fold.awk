# Prints a C file that holds a shell script as `name`, without its comments and with the scripts that
# it includes. Unless `lines` is set, it is folded into one line.
function add(file,    text, number, folder) {
	folder = file
	sub(/[^\/]*$/, "", folder)
	while ((getline text <file) > 0) {
		number++
		if (sub(/^\. \.\//, "", text))
			add(folder text)
		else if (text !~ /^[ \t]*(#|$)/)
			add_line(text, file ":" number)
	}
}

function add_line(text, location) {
	if (!lines) {
		sub(/^[ \t]+/, "", text)
		sub(/\$!$/, "$! ", text)
	}
	if (text ~ /['\\]|!([^ ]|$)/) {
		print location ": some login shell would change this line" >"/dev/stderr"
		failed = 1
	}
	gsub(/["?]/, "\\\\&", text)
	script = script separator text
	separator = lines ? "\\n" : (text ~ /(^| )(then|do|else|in|[{(&]|;;)$/) ? " " : "; "
}

BEGIN {
	add(ARGV[1])
	if (failed)
		exit 1
	print "extern const char " name "[];"
	print "const char " name "[] = \"" script "\";"
}
