# Reads what "thinctl --help-all" prints and then a template, and replaces each line "@SECTION@" of
# the template by that section's items, as roff.
NR == FNR {
	if (sub(/^## /, ""))
		section = "@" $0 "@"
	if (!sub(/^- /, ""))
		next
	gsub(/-/, "\\-")
	while (sub(/`/, "\\fB"))
		sub(/`/, "\\fR")
	sub(/: /, "\n")
	items[section] = items[section] ".TP\n" $0 "\n"
	next
}

$0 in items {
	printf "%s", items[$0]
	next
}

{ print }
