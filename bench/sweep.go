package bench

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
)

// sweep returns each codec with each combination of the settings that it has, and that its own spec leaves open.
func sweep(specs []string, settings map[string][]string) (all []string, err error) {
	used := map[string]bool{}
	for _, spec := range specs {
		name, own, err := codec.ParseSpec(spec)
		if err != nil {
			return nil, err
		}
		c, err := gosz.Lookup(name)
		if err != nil {
			return nil, err
		}
		variants := []string{spec}
		for _, key := range slices.Sorted(maps.Keys(settings)) {
			same := func(name string) bool { return codec.Key(name) == codec.Key(key) }
			has := slices.ContainsFunc(c.Info().Options, func(o codec.Option) bool { return same(o.Name) })
			if used[key] = used[key] || has; !has || slices.ContainsFunc(slices.Collect(maps.Keys(own)), same) {
				continue
			}
			var longer []string
			for _, variant := range variants {
				for _, value := range settings[key] {
					longer = append(longer, variant+":"+key+"="+value)
				}
			}
			variants = longer
		}
		all = append(all, variants...)
	}
	for key := range settings {
		if !used[key] {
			return nil, fmt.Errorf("unknown option %q: none of the codecs has it", key)
		}
	}
	return all, nil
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
	return codec.Spec(info.Name, changed)
}
