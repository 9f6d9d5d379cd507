package pipeline

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/spelling"
	"github.com/gosz/gosz/internal/stage/ans"
	"github.com/gosz/gosz/internal/stage/builtin"
	"github.com/gosz/gosz/internal/stage/roles"
	"github.com/gosz/gosz/internal/stage/trait"
	"github.com/gosz/gosz/stage/segments"
	"github.com/gosz/gosz/stage/strips"
)

// ErrUnknownStage means that no stage is registered under a name.
var ErrUnknownStage = errors.New("unknown stage")

// A Stage is one link of a chain. It sets exactly one of the eight fields that give it a role.
// All must be safe for concurrent use, and give the same result every time.
type Stage struct {
	Name    string // letters, digits, and any of "-_"
	Summary string // one line

	Transform   Transform
	Quantizer   Quantizer
	Predictor   Predictor
	ClosedLoop  segments.Predictor // a predictor that also quantizes
	Interleaved ans.Interleaver    // a predictor that gives each residual its context, such as a [Walk]
	Coder       strips.Coder
	Fitter      strips.Fitter // a coder with a table that is fitted to each array
	Pass        Pass

	// Module may hold a predictor's or a coder's kernels, from a macro of stage.cuh. They must do exactly what the Go
	// code does. They are named after the stage, in lower case and without separators, and receive Option as `option`.
	Module *gpu.Module
	Option uint64

	// Options become the chain's. Configure, if set, adapts a copy of the stage to their values before each call.
	Options   []codec.Option
	Configure func(s *Stage, options codec.Options)

	isDualQuantization bool
	listed             trait.Traits // of a built-in stage, ahead of any options
}

// The roles, in the order in which a chain has them.
const (
	roleTransform = "transform"
	roleQuantizer = "quantizer"
	rolePredictor = "predictor"
	roleCoder     = "coder"
	rolePass      = "pass"
)

// place returns a role's number in that order, or −1 for none.
func place(role string) int {
	return slices.Index([]string{roleTransform, roleQuantizer, rolePredictor, roleCoder, rolePass}, role)
}

// Role returns the stage's place in a chain: "transform", "quantizer", "predictor", "coder" or "pass".
// It is empty unless exactly one field gives the stage a role.
func (s Stage) Role() (role string) {
	for _, field := range []struct {
		set  bool
		role string
	}{
		{s.Transform != nil, roleTransform},
		{s.Quantizer != nil, roleQuantizer}, {s.isDualQuantization, roleQuantizer},
		{s.Predictor != nil, rolePredictor}, {s.ClosedLoop != nil, rolePredictor},
		{s.Interleaved != nil, rolePredictor},
		{s.Coder != nil, roleCoder}, {s.Fitter != nil, roleCoder},
		{s.Pass != nil, rolePass},
	} {
		if field.set && role != "" {
			return ""
		} else if field.set {
			role = field.role
		}
	}
	return role
}

// HasKernels reports whether the stage can run on a GPU.
func (s Stage) HasKernels() bool {
	r := Recipe{Predictor: s.Predictor, Coder: s.Coder, Fitter: s.Fitter, predictor: s, coder: s}
	_, accelerated := s.ClosedLoop.(roles.Accelerated)
	hasOwn := r.describePredictor().alone.Module != nil || r.describeCoder().alone.Module != nil
	isInterleaved := s.Interleaved != nil && s.listed.Stage != nil || r.describeCoder().Interleaves
	return hasOwn || accelerated || s.isDualQuantization || isInterleaved
}

// quantizes reports whether the stage is a predictor that takes floats.
func (s Stage) quantizes() bool {
	return s.ClosedLoop != nil || s.listed.Quantizes
}

func (s Stage) check() error {
	if s.Role() == "" {
		return fmt.Errorf("stage %s must set exactly one of Transform, Quantizer, Predictor, ClosedLoop, "+
			"Interleaved, Coder, Fitter and Pass", s.Name)
	}
	return codec.Info{Name: s.Name, Options: s.Options}.Check()
}

func (s Stage) configured(options codec.Options) Stage {
	if s.Configure != nil {
		s.Configure(&s, options)
	}
	return s
}

func (s Stage) kernels() KernelSet {
	if s.Module == nil {
		return KernelSet{}
	}
	return KernelSet{Module: s.Module, Name: spelling.Key(s.Name), Option: s.Option}
}

// stages goes from spelling.Key of a name to the stage.
var stages sync.Map

func init() {
	for _, t := range builtin.Stages {
		stages.Store(spelling.Key(t.Name), stageOf(t))
	}
}

// Register makes a stage available by its name, for chains and for reading the archives that they wrote.
// It panics if the name is taken in any spelling, or if the stage is not valid.
func Register(s Stage) {
	if err := s.check(); err != nil {
		panic("pipeline: Register: " + err.Error())
	}
	if strings.ContainsAny(s.Name, "+.") {
		panic("pipeline: Register: a stage's name cannot hold + or a point, as " + s.Name + " does")
	}
	if _, taken := stages.LoadOrStore(spelling.Key(s.Name), s); taken {
		panic("pipeline: Register called twice for stage " + s.Name)
	}
}

// Lookup finds a stage. Letter case and separators do not count.
func Lookup(name string) (Stage, error) {
	if s, ok := stages.Load(spelling.Key(name)); ok {
		return s.(Stage), nil
	}
	var names []string
	for _, s := range Stages() {
		names = append(names, s.Name)
	}
	return Stage{}, fmt.Errorf("%w %q: the registered stages are %s", ErrUnknownStage, name, strings.Join(names, ", "))
}

// Stages returns the registered stages, by role and then by name.
func Stages() (all []Stage) {
	for _, s := range stages.Range {
		all = append(all, s.(Stage))
	}
	slices.SortFunc(all, func(a, b Stage) int {
		return cmp.Or(place(a.Role())-place(b.Role()), strings.Compare(a.Name, b.Name))
	})
	return all
}
