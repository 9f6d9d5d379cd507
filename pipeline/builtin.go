package pipeline

import (
	"cmp"
	_ "embed"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
)

//go:embed builtin.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "builtin.cu")

// stageOf returns a built-in stage as a link of a chain.
func stageOf(t trait.Traits) Stage {
	s := Stage{Name: t.Name, Summary: t.Summary, Options: t.Options, listed: t}
	s.take(t.Stage)
	if t.With != nil {
		s.Configure = func(s *Stage, options codec.Options) { s.take(t.With(options)) }
	}
	return s
}

// take gives the stage the role that a built-in one fills. That of dual quantization is the pipeline's own work.
func (s *Stage) take(stage any) {
	switch stage := stage.(type) {
	case nil:
		s.isDualQuantization = true
	case Predictor:
		s.Predictor = stage
	case segments.Predictor:
		s.ClosedLoop = stage
	case ans.Interleaver:
		s.Interleaved = stage
	case strips.Coder:
		s.Coder = stage
	case strips.Fitter:
		s.Fitter = stage
	case Pass:
		s.Pass = stage
	}
}

// A description is what the pipeline needs to know of a recipe's predictor or coder.
type description struct {
	trait.Traits           // none, unless it is built in
	builtIn      bool      // so that its results need no check
	name         string    // in steps and errors
	alone        KernelSet // that run it alone, if it has any
}

// describe asks the value that fills a role, and not its link, since a user may put a built-in one in their own Stage.
func (r Recipe) describe(role string, link Stage, stage any) (d description) {
	d.Traits, d.builtIn = trait.Of(stage)
	d.name, d.alone = cmp.Or(link.Name, d.Name, role), link.kernels()
	if d.Kernels != "" {
		d.alone = KernelSet{Module: module, Name: d.Kernels}
	}
	if d.Option != nil {
		d.alone.Option = d.Option(r.Grid)
	}
	return d
}

func (r Recipe) describePredictor() description {
	return r.describe(rolePredictor, r.predictor, cmp.Or[any](r.Interleaved, r.ClosedLoop, r.Predictor))
}

func (r Recipe) describeCoder() description {
	return r.describe(roleCoder, r.coder, cmp.Or[any](r.Fitter, r.Coder))
}

func optionOf(flag bool) uint64 {
	if flag {
		return 1
	}
	return 0
}
