# Turns a tool's --help into a man page, so that the two cannot differ. help2man would run the
# examples and exit statuses together.
#   TOOL --help | awk -v tool=TOOL -v summary=TEXT -v version=X.Y.Z -f man_page.awk

function escaped(text) {
    gsub(/\\/, "&e", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    return text ~ /^\./ ? "\\&" text : text
}

function start(title) {
    if (section != title)
        print ".SH " title
    section = title
    has_text = 0
}

# "  -o, --output FILE   where to write", or "  summary   what it shows"
function print_entry(line,    gap, term, argument) {
    sub(/^ +/, "", line)
    gap = index(line "  ", "  ")
    term = substr(line, 1, gap - 1)
    if (match(term, /[^,] /)) {
        argument = " \\fI" escaped(substr(term, RSTART + 2))
        term = substr(term, 1, RSTART)
    }
    print ".TP\n\\fB" escaped(term) argument "\\fR"
    print_text(substr(line, gap))
}

function print_text(line) {
    sub(/^ +/, "", line)
    if (line != "")
        print escaped(line)
    has_text = 1
}

BEGIN {
    print ".TH " toupper(tool) " 1 \"\" \"libresult " version "\" \"User Commands\""
    print ".nr HY 0\n.nh\n.ad l"
    print ".SH NAME\n" tool " \\- " summary
}

sub(/^Usage: [^ ]+ /, "") {
    print ".SH SYNOPSIS\n.B " tool "\n" escaped($0)
    start("DESCRIPTION")
    next
}

/^$/ {
    if (section == "EXAMPLES")
        print ".EE"
    follows_gap = 1
    next
}

/^Examples:$/ {
    start("EXAMPLES")
    print ".EX"
    next
}

section == "EXAMPLES" && /^  / {
    print escaped(substr($0, 3))
    next
}

sub(/^Exit status: /, "") {
    start("EXIT STATUS")
    $0 = toupper(substr($0, 1, 1)) substr($0, 2)
}

/^[^ ].*:$/ && follows_gap {
    heading = substr($0, 1, length($0) - 1)
    next
}

/^  -|^      --/ {
    start("OPTIONS")
    if (/ --help /)
        heading = "About the tool"
}

heading != "" {
    if (heading != "Options")
        print ".SS " heading
    heading = ""
}

{
    if (/^  [^ ]|^      --/)
        print_entry($0)
    else {
        if (follows_gap && has_text)
            print ".PP"
        print_text($0)
    }
    follows_gap = 0
}

# A pipe hides the tool's failure.
END {
    if (section != "EXIT STATUS")
        exit 1
}
