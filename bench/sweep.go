package bench

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/spelling"
)

// sweep returns each codec with each combination of the settings that it has, and that its own spec leaves open.
func sweep(specs []string, settings map[string][]string) (all []string, err error) {
	keys := slices.Sorted(maps.Keys(settings))
	unused := slices.Clone(keys)
	for _, spec := range specs {
		name, fixed, err := spelling.ParseSpec(spec)
		if err != nil {
			return nil, err
		}
		c, err := gosz.Lookup(name)
		if err != nil {
			return nil, err
		}
		combinations := []string{spec}
		for _, key := range keys {
			isKey := func(name string) bool { return spelling.Key(name) == spelling.Key(key) }
			if !slices.ContainsFunc(c.Info().Options, func(o codec.Option) bool { return isKey(o.Name) }) {
				continue
			}
			unused = slices.DeleteFunc(unused, isKey)
			if !slices.ContainsFunc(slices.Collect(maps.Keys(fixed)), isKey) {
				combinations = withEach(combinations, key, settings[key])
			}
		}
		all = append(all, combinations...)
	}
	if len(unused) > 0 {
		return nil, fmt.Errorf("unknown option %q: none of the codecs has it", unused[0])
	}
	return all, nil
}

// withEach extends every spec with every value of an option.
func withEach(specs []string, key string, values []string) (longer []string) {
	for _, spec := range specs {
		for _, value := range values {
			longer = append(longer, spec+":"+key+"="+value)
		}
	}
	return longer
}

// label is the codec's name, with the settings that are not its defaults.
func label(job codec.Job) string {
	info, changed := job.Codec.Info(), codec.Options{}
	defaults, _ := info.Resolve(nil) // Register has checked them.
	for name, value := range job.Options {
		if value != defaults[name] {
			changed[name] = value
		}
	}
	return spelling.Spec(info.Name, changed)
}
