package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/stage/builtin"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/strips"
	"github.com/gosz/gosz/stage/tile"
)

// maxStages keeps a chain's name and the overhead of its passes within a frame's limits.
const maxStages = 8

// A Chain is a codec made of stages: at most one each of transform, quantizer and predictor, a coder, and any
// passes. Its name is theirs, joined by "+".
type Chain struct {
	info                 codec.Info
	transform, quantizer Stage // the zero Stage where there is none
	predictor, coder     Stage
	passes               passes
	variants             []codec.Codec // whose fused kernels it may use
}

// Parse returns the chain of the registered stages that a name lists, as in "lorenzo+rle+huffman".
func Parse(name string) (Chain, error) {
	if n := strings.Count(name, "+") + 1; n > maxStages {
		return Chain{}, fmt.Errorf("a chain has at most %d stages, not %d", maxStages, n)
	}
	var list []Stage
	for part := range strings.SplitSeq(name, "+") {
		s, err := Lookup(strings.TrimSpace(part))
		if err != nil {
			return Chain{}, err
		}
		list = append(list, s)
	}
	return Compose(list...)
}

// Compose returns the chain of some stages, which need not be registered. If they do not fit together, the error says
// why.
func Compose(list ...Stage) (Chain, error) {
	c := Chain{predictor: stageOf(builtin.NoPrediction)}
	var last Stage
	for _, s := range joinCoders(list) {
		if err := errors.Join(s.check(), follows(s, last), c.addOptions(s)); err != nil {
			return Chain{}, err
		}
		switch s.Role() {
		case roleTransform:
			c.transform = s
		case roleQuantizer:
			if !s.isDualQuantization {
				c.quantizer = s
			}
		case rolePredictor:
			c.predictor = s
		case roleCoder:
			c.coder = s
		case rolePass:
			c.passes = append(c.passes, s)
		}
		last = s
	}
	if c.coder.Role() == "" {
		return Chain{}, errors.New("the chain has no coder: end it with one, such as bitpack or huffman")
	}
	var names []string
	for _, s := range append([]Stage{c.transform, c.quantizer, c.predictor, c.coder}, c.passes...) {
		if s.Role() != "" {
			names = append(names, s.Name)
		}
	}
	c.info.Name, c.info.Summary = strings.Join(names, "+"), "a chain of stages"
	c.info.DualQuantization = c.transform.Role() == "" && c.quantizer.Role() == "" && !c.predictor.quantizes()
	// A transform is to see the array as it is.
	if c.predictor.listed.Axes > 0 && c.transform.Role() == "" {
		// A stage's own option of that name comes first.
		_ = c.addOptions(Stage{Options: []codec.Option{codec.FoldOption(c.predictor.listed.Axes)}})
	}
	c.info.Unchecked = true // The pipeline checks each stage that is not built in.
	if err := c.info.Check(); err != nil {
		return Chain{}, err
	}
	return c, nil
}

func (c *Chain) addOptions(s Stage) error {
	for _, option := range s.Options {
		isSame := func(o codec.Option) bool { return spelling.Key(o.Name) == spelling.Key(option.Name) }
		if slices.ContainsFunc(c.info.Options, isSame) {
			return fmt.Errorf("%s has an option %s, and so has a stage before it", s.Name, option.Name)
		}
		c.info.Options = append(c.info.Options, option)
	}
	return nil
}

// joinCoders makes one coder of two in a row, where they fit. It works from the end, since the second may be a pair.
func joinCoders(list []Stage) (joined []Stage) {
	for _, s := range slices.Backward(list) {
		if len(joined) == 0 || s.Role() != roleCoder || joined[0].Role() != roleCoder {
			joined = slices.Insert(joined, 0, s)
		} else if pair, ok := stages.Load(spelling.Key(s.Name + "+" + joined[0].Name)); ok {
			joined[0] = pair.(Stage)
		} else if s.listed.Before != nil {
			joined[0] = inFront(s, joined[0])
		} else {
			joined = slices.Insert(joined, 0, s)
		}
	}
	return joined
}

// inFront returns the coder that is `front` and then `next`.
func inFront(front, next Stage) Stage {
	join := func(next Stage) strips.Fitter {
		return front.listed.Before(Recipe{Coder: next.Coder, Fitter: next.Fitter}.fitter())
	}
	return Stage{
		Name: front.Name + "+" + next.Name, Fitter: join(next), Options: next.Options,
		Configure: func(s *Stage, options codec.Options) { s.Fitter = join(next.configured(options)) },
	}
}

// What the stages of each role take and give, for messages.
var (
	takes = map[string]string{
		roleTransform: "the array's own values", roleQuantizer: "floats", rolePredictor: "quantized values",
		roleCoder: "residuals", rolePass: "a coder's bytes",
	}
	gives = map[string]string{
		roleTransform: "transformed values", roleQuantizer: "quantized values", rolePredictor: "residuals",
		roleCoder: "packed bytes", rolePass: "compressed bytes",
	}
)

// follows returns an error unless s can take what the last stage gives. At the start, last is the zero Stage.
func follows(s, last Stage) error {
	role, before := s.Role(), last.Role()
	switch {
	case role == rolePass && place(before) < place(roleCoder):
		return fmt.Errorf("%s takes %s, but no coder comes before it: add one, such as huffman", s.Name, takes[role])
	case role != "" && role != rolePass && place(role) <= place(before):
		return fmt.Errorf("%s takes %s, but %s before it gives %s", s.Name, takes[role], last.Name, gives[before])
	case s.quantizes() && before == roleQuantizer:
		return fmt.Errorf("%s takes floats and quantizes them itself, so it cannot follow %s", s.Name, last.Name)
	}
	return nil
}

// Named returns the chain under a name of its own, for gosz.Register. Its archives then record that name alone.
func (c Chain) Named(name, summary string) Chain {
	c.info.Name, c.info.Summary = name, summary
	return c
}

// FusedBy returns the chain with the fused kernels of the first of the variants that has its predictor and its coder.
// It writes the same bytes, and is faster on a GPU. gosz.Lookup and gosz.Register offer a chain the built-in variants.
func (c Chain) FusedBy(variants ...codec.Codec) Chain {
	c.variants = slices.Concat(c.variants, variants)
	return c
}

// Info names the chain and describes its stages' options.
func (c Chain) Info() codec.Info { return c.info }

// core is the chain without its passes.
func (c Chain) core() Codec { return Codec{Description: c.info, Recipe: c.recipe} }

func (c Chain) recipe(shape codec.Shape, options codec.Options) Recipe {
	predictor, coder := c.predictor.configured(options), c.coder.configured(options)
	r := Recipe{
		Transform: c.transform.configured(options).Transform, Quantizer: c.quantizer.configured(options).Quantizer,
		Grid: tile.Fit(shape), Predictor: predictor.Predictor, ClosedLoop: predictor.ClosedLoop,
		Interleaved: predictor.Interleaved, Coder: coder.Coder, Fitter: coder.Fitter,
		predictor: predictor, coder: coder,
	}
	if r.describeCoder().Skews {
		r.Grid = tile.FitSquare(shape)
	}
	return r
}

// fusedRecipe is the recipe with the kernels of a variant, if one has any for its stages.
func (c Chain) fusedRecipe(shape codec.Shape, options codec.Options) Recipe {
	r := c.recipe(shape, options)
	for _, variant := range c.variants {
		if v, ok := variant.(interface{ byDefault(codec.Shape) Recipe }); ok && v.byDefault(shape).fuses(r) {
			r.Fused = v.byDefault(shape).Fused
			r.Fused.Option = r.describePredictor().alone.Option
			break
		}
	}
	return r
}

// Tuning returns the traits of the chain's predictor and coder. Options can rule a folding out, but do not change
// which one is best.
func (c Chain) Tuning(shape codec.Shape, options codec.Options) []trait.Traits {
	stages := c.core().Tuning(shape, options)
	if predictor := &stages[0]; predictor.Model != nil {
		predictor.Model = c.predictor.listed.Model
	}
	return stages
}

// Encode appends the payload for src to dst, using all cores.
func (c Chain) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	if len(c.passes) == 0 {
		return c.core().Encode(dst, src, p)
	}
	payload, err := c.core().Encode(nil, src, p)
	if err != nil {
		return dst, err
	}
	defer p.Clock.Lap("pass", p.Clock.Start())
	return c.passes.apply(dst, payload, p.Options)
}

// Decode sets every element of dst from payload, using all cores.
func (c Chain) Decode(dst codec.Array, payload []byte, p codec.Params) (err error) {
	if len(c.passes) > 0 {
		start := p.Clock.Start()
		if payload, err = c.passes.undo(payload, codec.MaxFrameSize(dst.Type, dst.Shape), p.Options); err != nil {
			return err
		}
		p.Clock.Lap("pass", start)
	}
	return c.core().Decode(dst, payload, p)
}

// Trace runs the stages ahead of the coder on src.
func (c Chain) Trace(src codec.Array, p codec.Params) (codec.Trace, error) {
	return c.core().Trace(src, p)
}

// NewKernels fuses what it can. A stage that has no kernels runs on the CPU, and the plan's calls then wait for it.
func (c Chain) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	inner, err := Codec{Description: c.info, Recipe: c.fusedRecipe}.NewKernels(device, job)
	if err != nil || len(c.passes) == 0 {
		return inner, err
	}
	return c.passes.after(inner, device, job)
}
