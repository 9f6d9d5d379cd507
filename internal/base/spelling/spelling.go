// Package spelling reads and writes the names of codecs, stages and options as users type them.
package spelling

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

// Key reduces a name to the form in which names are compared. Letter case and separators do not count, and a final
// "+" reads as "plus", so "FZ-GPU" is "fzgpu" and "cuSZ+" is "cuszplus".
func Key(name string) string {
	key := separators.Replace(strings.ToLower(name))
	if stem, ok := strings.CutSuffix(key, "+"); ok {
		return stem + "plus"
	}
	return key
}

// Set stores a setting that is written "key=value". It replaces one whose key differs only in spelling.
func Set(options map[string]string, setting string) error {
	key, value, ok := strings.Cut(setting, "=")
	if !ok {
		return fmt.Errorf("option %q has no value: write key=value", setting)
	}
	maps.DeleteFunc(options, func(old, _ string) bool { return Key(old) == Key(key) })
	options[strings.TrimSpace(key)] = strings.TrimSpace(value)
	return nil
}

// ParseSpec splits a codec's name from its settings, as in "cuszp:mode=outlier".
func ParseSpec(spec string) (name string, options map[string]string, err error) {
	parts := strings.Split(spec, ":")
	options = map[string]string{}
	for _, setting := range parts[1:] {
		if err := Set(options, setting); err != nil {
			return "", nil, err
		}
	}
	return strings.TrimSpace(parts[0]), options, nil
}

// Spec is the inverse of [ParseSpec]. It sorts the settings.
func Spec(name string, options map[string]string) string {
	parts := []string{name}
	for _, key := range slices.Sorted(maps.Keys(options)) {
		parts = append(parts, key+"="+options[key])
	}
	return strings.Join(parts, ":")
}
