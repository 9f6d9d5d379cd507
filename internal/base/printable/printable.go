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
