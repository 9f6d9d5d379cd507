package cf

import (
	"path"
	"slices"
	"strings"
)

// A Selector is a user's word on some variables: a name, or a pattern of names.
//
// Without a slash it stands for a last name in every group, and with one for a path. A pattern has the wildcards of
// [path.Match], and ** for any number of groups.
type Selector struct {
	Name  string `json:"name"`
	Exact bool   `json:"exact"` // whether its variables must lose nothing
}

// NamesOf returns what a user may call the variable that has these paths, the most exact first.
func NamesOf(paths []string) (names []string) {
	for _, p := range paths {
		names = append(names, "/"+p)
	}
	names = append(names, paths...)
	for _, p := range paths {
		names = append(names, path.Base(p))
	}
	return names
}

// Covers reports whether the selector names or matches the variable that has these paths.
func (s Selector) Covers(paths []string) bool {
	return slices.Contains(NamesOf(paths), s.Name) || slices.ContainsFunc(paths, s.matches)
}

func (s Selector) matches(variable string) bool {
	pattern := strings.Split(strings.TrimPrefix(s.Name, "/"), "/")
	if !strings.Contains(s.Name, "/") {
		pattern = []string{"**", s.Name}
	}
	return matchParts(pattern, strings.Split(strings.TrimPrefix(variable, "/"), "/"))
}

func matchParts(pattern, parts []string) bool {
	if len(pattern) == 0 || len(parts) == 0 {
		return len(pattern) == len(parts)
	}
	if pattern[0] == "**" {
		return len(pattern) == 1 || matchParts(pattern[1:], parts) || matchParts(pattern, parts[1:])
	}
	// Shells write a negated class with an exclamation mark. A malformed pattern matches nothing.
	isMatch, _ := path.Match(strings.ReplaceAll(pattern[0], "[!", "[^"), parts[0])
	return isMatch && matchParts(pattern[1:], parts[1:])
}

// Select returns the index of the selector that counts for a variable, or −1, and whether it is one of its names.
// A path comes before a last name, and either before a pattern. A name that the file has is no pattern: one who
// means u[0] does not give up u0.
func (r *Rule) Select(selectors []Selector, paths []string) (index int, isName bool) {
	for _, name := range NamesOf(paths) {
		if index = slices.IndexFunc(selectors, func(s Selector) bool { return s.Name == name }); index >= 0 {
			return index, true
		}
	}
	index = -1
	for i, s := range selectors {
		if r.isName[s.Name] {
			continue
		}
		if slices.ContainsFunc(paths, s.matches) && (index < 0 || s.overrides(selectors[index])) {
			index = i
		}
	}
	return index, false
}

// overrides reports whether a pattern counts before one that was given earlier. It does if it is a special case of
// that one, as t_* is of t*. Where neither is, an exact one counts, and otherwise the later.
func (s Selector) overrides(earlier Selector) bool {
	isNarrower, isWider := earlier.matches(s.Name), s.matches(earlier.Name)
	if isNarrower != isWider {
		return isNarrower
	}
	return s.Exact || !earlier.Exact
}
