package pipeline

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/tile"
)

// maxStages keeps a chain's name and the overhead of its passes within a frame's limits.
const maxStages = 8

// A Chain is a codec made of stages: at most one predictor, one coder, and any passes. Its name is theirs, joined by "+".
type Chain struct {
	info             codec.Info
	predictor, coder Stage
	passes           passes
	unfused          bool
}

// IsChain reports whether a name joins several stages. A "+" at the end, as in cuSZ+, does not.
func IsChain(name string) bool { return strings.Contains(strings.TrimRight(name, "+ "), "+") }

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

// Compose returns the chain of some stages, which need not be registered. If they do not fit together, the error says why.
func Compose(list ...Stage) (Chain, error) {
	c := Chain{predictor: noPrediction}
	var last Stage
	var names []string
	for _, s := range joinCoders(list) {
		if err := errors.Join(s.check(), follows(s, last)); err != nil {
			return Chain{}, err
		}
		switch last = s; s.Role() {
		case RoleQuantizer:
			continue
		case RolePredictor:
			c.predictor = s
		case RoleCoder:
			c.coder = s
		case RolePass:
			c.passes = append(c.passes, s)
		}
		for _, option := range s.Options {
			if slices.ContainsFunc(c.info.Options, func(o codec.Option) bool { return codec.Key(o.Name) == codec.Key(option.Name) }) {
				return Chain{}, fmt.Errorf("%s has an option %s, and so has a stage before it", s.Name, option.Name)
			}
			c.info.Options = append(c.info.Options, option)
		}
		if s.Role() != RolePredictor {
			names = append(names, s.Name)
		}
	}
	if c.coder.Role() == "" {
		return Chain{}, errors.New("the chain has no coder: end it with one, such as bitpack or huffman")
	}
	c.info.Name = strings.Join(append([]string{c.predictor.Name}, names...), "+")
	c.info.Summary, c.info.DualQuantization = "a chain of stages", c.predictor.ClosedLoop == nil
	c.info.Unchecked = true
	if err := c.info.Check(); err != nil {
		return Chain{}, err
	}
	return c, nil
}

// joinCoders replaces two coders in a row with the one that is registered under both their names.
func joinCoders(list []Stage) (joined []Stage) {
	for _, s := range list {
		if n := len(joined); n > 0 && s.Role() == RoleCoder {
			if pair, ok := stages.Load(codec.Key(joined[n-1].Name + "+" + s.Name)); ok {
				joined[n-1] = pair.(Stage)
				continue
			}
		}
		joined = append(joined, s)
	}
	return joined
}

// follows returns an error unless s can take what the last stage gives. At the start, last is the zero Stage.
func follows(s, last Stage) error {
	takes := map[Role]string{RoleQuantizer: "floats", RolePredictor: "quantized values", RoleCoder: "residuals", RolePass: "a coder's bytes"}
	gives := map[Role]string{RoleQuantizer: "quantized values", RolePredictor: "residuals", RoleCoder: "packed bytes", RolePass: "compressed bytes"}
	role, before := slices.Index(roles, s.Role()), slices.Index(roles, last.Role())
	switch {
	case s.Role() == RolePass && before < slices.Index(roles, RoleCoder):
		return fmt.Errorf("%s takes %s, but no coder comes before it: add one, such as huffman", s.Name, takes[RolePass])
	case role >= 0 && role <= before && s.Role() != RolePass:
		return fmt.Errorf("%s takes %s, but %s before it gives %s", s.Name, takes[s.Role()], last.Name, gives[last.Role()])
	case s.ClosedLoop != nil && last.quantizes:
		return fmt.Errorf("%s takes floats and quantizes them itself, so it cannot follow %s", s.Name, last.Name)
	case last.ClosedLoop != nil && s.route == nil:
		return fmt.Errorf("%s gives its codes level by level, which only huffman and rle+huffman take, and not %s", last.Name, s.Name)
	}
	return nil
}

// Named returns the chain under a name of its own, for gosz.Register. Its archives then record that name alone.
func (c Chain) Named(name, summary string) Chain {
	c.info.Name, c.info.Summary = name, summary
	return c
}

// Unfused returns the chain with each stage in a kernel of its own. It writes the same bytes, more slowly.
func (c Chain) Unfused() Chain {
	c.unfused = true
	return c
}

// Info names the chain and describes its stages' options.
func (c Chain) Info() codec.Info { return c.info }

func (c Chain) model(options codec.Options) huffman.Model {
	return huffman.Model{Radius: options.Int("radius"), Route: *c.coder.route}
}

// core is the chain without its passes.
func (c Chain) core() codec.Accelerated {
	if c.predictor.ClosedLoop != nil {
		return c.predictor.ClosedLoop(c.info, c.model)
	}
	return Codec{c.info, c.recipe}
}

func (c Chain) recipe(shape codec.Shape, options codec.Options) Recipe {
	predictor, coder := c.predictor.configured(options), c.coder.configured(options)
	r := Recipe{
		Grid: tile.Fit(shape), Predictor: predictor.Predictor, Coder: coder.Coder,
		Predicting: predictor.kernels(), Coding: coder.kernels(), names: [2]string{predictor.Name, coder.Name},
	}
	if coder.route != nil {
		r.Grid, r.Huffman = tile.FitSquare(shape), new(c.model(options))
	}
	registered, _ := Lookup(coder.Name)
	fusion, hasFusion := fusions.Load(coder.Name)
	if adaptive, ok := r.Predictor.(lorenzo.Adaptive); ok && hasFusion && !c.unfused && r.isBuiltIn() && coder.Coder == registered.Coder {
		r.Fused = lorenzoOn(r.Grid, adaptive, fusion.(Kernels).Module, fusion.(Kernels).Name).Fused
	}
	return r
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
	if tracer, ok := c.core().(codec.Tracer); ok {
		return tracer.Trace(src, p)
	}
	return codec.Trace{}, fmt.Errorf("stage %s does not show its intermediate results", c.predictor.Name)
}

// NewKernels fuses what it can. A stage that has no kernels runs on the CPU, and the plan's calls then wait for it.
func (c Chain) NewKernels(device *gpu.Device, job codec.Job) (codec.Kernels, error) {
	inner, err := c.core().NewKernels(device, job)
	if err != nil || len(c.passes) == 0 {
		return inner, err
	}
	return c.passes.after(inner, c.predictor.Name+"+"+c.coder.Name, device, job)
}
