package cli

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/pflag"
)

// cuszConfigFlags are the keys of --config that stand for a flag, with that flag's name.
var cuszConfigFlags = map[string]string{
	"type": "type", "dtype": "type", "eb": "eb", "errorbound": "eb", "mode": "mode",
	"len": "len", "xyz": "len", "dim3": "len", "zyx": "zyx", "math-order": "zyx", "slowest-to-fastest": "zyx",
	"pred": "predictor", "predictor": "predictor", "codec": "codec", "codec1": "codec",
}

// cuszTuningKey matches the keys that tune the original's kernels or its spline. None bears on the bound.
var cuszTuningKey = regexp.MustCompile(`^(cap|booklen|dictsize|radius|hist|histogram|gpuverify|` +
	`auto[-_]tuning|(intp-)?(alpha|beta)|(md|nat|rev)_?[0-3])$`)

// configure takes the pairs of one --config, as if their flags stood in its place.
func (r *cuszRun) configure(flags *pflag.FlagSet, text string) error {
	for pair := range strings.SplitSeq(text, ",") {
		key, value, isPair := strings.Cut(pair, "=")
		key = strings.ToLower(strings.TrimSpace(key))
		switch {
		case key == "" && !isPair: // A script that joins pairs may leave a comma at the end.
		case !isPair:
			return fmt.Errorf("%q is not a key and a value, as eb=1e-3 and len=3600x1800 are", pair)
		case cuszTuningKey.MatchString(key):
			r.ignoredKeys = append(r.ignoredKeys, key)
		case cuszConfigFlags[key] == "":
			return fmt.Errorf("unknown key %q: use eb, mode, type, len, zyx, predictor or codec", key)
		default:
			if err := flags.Set(cuszConfigFlags[key], strings.TrimSpace(value)); err != nil {
				return err
			}
		}
	}
	return nil
}
