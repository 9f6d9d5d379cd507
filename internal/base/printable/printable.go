// Package printable makes a user's text safe to show.
package printable

import (
	"strconv"
	"strings"
)

var unquote = strings.NewReplacer(`\"`, `"`, `\\`, `\`)

// String escapes what would break a line or steer a terminal, and leaves all else as it is.
func String(text string) string {
	quoted := strconv.Quote(text)
	return unquote.Replace(quoted[1 : len(quoted)-1])
}

// Cell puts a quote before a text that a spreadsheet would read as a formula.
func Cell(text string) string {
	if strings.IndexAny(strings.TrimLeft(text, " "), "=+-@\t\r\n") == 0 {
		return "'" + text
	}
	return text
}
