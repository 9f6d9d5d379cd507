// Package tune sets those of a job's options that are left to the data: which codec a chooser stands for, how the array
// is folded, and whether a fitted codec takes the adaptive coder.
//
// It looks at samples on the CPU, so the choices are the same whichever device does the rest. A frame records them.
package tune

import (
	"maps"
	"math/bits"
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/folding"
	"github.com/gosz/gosz/internal/base/space"
	"github.com/gosz/gosz/internal/frame"
	"github.com/gosz/gosz/internal/frame/payload/interleaved"
	"github.com/gosz/gosz/internal/store/sample"
	"github.com/gosz/gosz/stage/lorenzo"
)

// Job returns the job for one array, which has its type and shape. The bound must not need the range.
func Job(job codec.Job, a codec.Array) (_ codec.Job, err error) {
	if job, err = frame.Chosen(job, a); err != nil {
		return job, err
	}
	info := job.Codec.Info()
	if has(info, interleaved.CoderOption) {
		if job, err = withFittedCoder(job, a); err != nil {
			return job, err
		}
	}
	at := slices.IndexFunc(info.Options, func(o codec.Option) bool { return o.Type == codec.Axes })
	if at < 0 {
		return job, nil
	}
	if job.Options, err = info.Resolve(job.Options); err != nil {
		return job, err
	}
	if followsPaper(job.Options) && info.DualQuantization {
		return job, nil
	}
	t := tuner{job: job, fold: info.Options[at], survey: newSurvey(job, a)}
	if t.survey == nil {
		return job, nil
	}
	own := t.folded(job.Options, !info.DualQuantization && job.Options["coder"] != "bitpack")
	jobs := []codec.Job{own}
	// Such a codec chooses between interpolation and Lorenzo prediction, which may want different foldings.
	if job.Options["predictor"] == codec.Auto {
		if other := t.folded(job.Options, false); !maps.Equal(other.Options, own.Options) {
			jobs = append(jobs, other)
		}
	}
	if len(jobs) == 1 {
		return own, nil
	}
	best, err := sample.Smallest(a, 2, len(jobs), func(i int, part codec.Array) (int, error) {
		data, err := frame.Encode(nil, jobs[i], part, frame.Extras{})
		return len(data), err
	})
	return jobs[best], err
}

func has(info codec.Info, option codec.Option) bool {
	return slices.ContainsFunc(info.Options, func(o codec.Option) bool {
		return o.Tuned && o.Name == option.Name && o.Frozen == option.Frozen
	})
}

// The adaptive coder saves a few hundred bytes at any size, and its time grows with the values and with their bits.
// So it serves up to this many values, and this many bits by an estimate.
const adaptiveValues, adaptiveBits = 1 << 15, 1 << 15

func withFittedCoder(job codec.Job, a codec.Array) (_ codec.Job, err error) {
	if a.Shape.Len() > adaptiveValues {
		return job, nil
	}
	name := interleaved.CoderOption.Name
	if job.Options, err = job.Codec.Info().Resolve(job.Options); err != nil || job.Options[name] != codec.Auto {
		return job, err
	}
	s, values := newSurvey(job, a), a.Shape.Len()
	if values < leastValues || s != nil && s.usualBits()*float64(values) <= adaptiveBits {
		job.Options[name] = interleaved.Adaptive
	}
	return job, nil
}

// followsPaper reports whether options ask for prediction as it was published, which leaves nothing to the data.
func followsPaper(options codec.Options) bool {
	mode, hasModes := options["mode"]
	return hasModes && mode != "adaptive" || options[lorenzo.AxesOption.Name] == "all"
}

type tuner struct {
	job    codec.Job
	fold   codec.Option
	survey *survey
}

// leastGain is by how much an estimate must promise to beat the usual folding, which is also the fastest.
const leastGain = 1.08

// folded returns the job with some options and the best folding for them.
func (t tuner) folded(options codec.Options, interpolates bool) codec.Job {
	var estimate func(folding.Set) float64
	switch {
	case interpolates && len(t.fold.Frozen) == space.Rank:
		estimate = t.survey.interpolation(space.ShortAxis).bits
	case interpolates:
		estimate = t.survey.interpolation(0).bits
	default:
		estimate = t.survey.lorenzo(options).bits
	}
	job, all := t.job, folding.Set(1<<len(t.survey.extents)-1)
	job.Options = maps.Clone(options)
	if given := options[t.fold.Name]; given != codec.Auto {
		return job
	}
	usual := folding.Parse(t.fold.Frozen) & all
	usualBits := estimate(usual)
	best, least := usual, usualBits/leastGain
	for set := folding.Set(1); set <= all; set++ {
		if set != usual && bits.OnesCount(uint(set)) <= len(t.fold.Frozen) {
			if own := estimate(set); own < least {
				best, least = set, own
			}
		}
	}
	if best == usual {
		return job
	}
	job.Options[t.fold.Name] = best.String()
	return job
}
