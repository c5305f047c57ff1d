# Turns --help into man page markup. A line that ends in a colon after a blank one is a heading. An
# indented line is a term and its meaning, two spaces apart, or else an example.

function escape(text,    result, index_, character) {
    result = "\\&"
    for (index_ = 1; index_ <= length(text); index_++) {
        character = substr(text, index_, 1)
        result = result (character in escapes ? escapes[character] : character)
    }
    return result
}

function set_example(is_wanted) {
    if (is_wanted != is_example) {
        print is_wanted ? ".EX" : ".EE"
    }
    is_example = is_wanted
}

BEGIN {
    escapes["\\"] = "\\e"
    escapes["-"] = "\\-"
    escapes["'"] = "\\(aq"
    escapes["`"] = "\\(ga"
    escapes["\""] = "\\(dq"
    is_example = 0
}

/^$/ {
    set_example(0)
    is_new_paragraph = 1
    next
}

/^Usage: / {
    print ".B " escape(substr($0, 8))
    next
}

is_new_paragraph && /^[A-Z][a-z]*:$/ {
    heading = substr($0, 1, length($0) - 1)
    print ".SS " heading
    is_new_paragraph = 0
    next
}

/^  [^ ]/ && heading != "Examples" && match(substr($0, 3), /  +/) {
    set_example(0)
    print ".TP\n.B " escape(substr($0, 3, RSTART - 1))
    print escape(substr($0, 2 + RSTART + RLENGTH))
    is_new_paragraph = 0
    next
}

{
    if (is_new_paragraph) {
        print ".PP"
    }
    is_new_paragraph = 0
    set_example($0 ~ /^ /)
    print escape(is_example ? substr($0, 3) : $0)
}

END {
    set_example(0)
}
