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
	"github.com/gosz/gosz/stage/huffman"
	"github.com/gosz/gosz/stage/lorenzo"
	"github.com/gosz/gosz/stage/strips"
)

// ErrUnknownStage means that no stage is registered under a name.
var ErrUnknownStage = errors.New("unknown stage")

// A Prediction is what a tile stores so that its predictor can be undone.
type Prediction = lorenzo.Prediction

// A Stage is one link of a chain. It sets exactly one of Predictor, Coder, Pass and ClosedLoop.
// All must be safe for concurrent use, and give the same result every time.
type Stage struct {
	Name    string // letters, digits, and any of "-_"
	Summary string // one line

	Predictor Predictor
	Coder     strips.Coder
	Pass      Pass
	// ClosedLoop returns the codec that joins a predictor which also quantizes to Huffman coding.
	ClosedLoop func(info codec.Info, model func(codec.Options) huffman.Model) codec.Accelerated

	// Module may hold a predictor's or a coder's kernels, from a macro of stage.cuh. They must do exactly what the Go
	// code does. They are named after the stage, in lower case and without separators, and receive Option as `option`.
	Module *gpu.Module
	Option uint64

	// Options become the chain's. Configure, if set, adapts a copy of the stage to their values before each call.
	Options   []codec.Option
	Configure func(s *Stage, options codec.Options)

	quantizes bool
	route     *huffman.Route
}

// A Role is a stage's place in a chain.
type Role string

// The roles, in the order in which a chain has them.
const (
	RoleQuantizer Role = "quantizer"
	RolePredictor Role = "predictor"
	RoleCoder     Role = "coder"
	RolePass      Role = "pass"
)

// Role returns the stage's place, or "" unless it sets exactly one of its functions.
func (s Stage) Role() (role Role) {
	for _, kind := range []struct {
		set  bool
		role Role
	}{
		{s.quantizes, RoleQuantizer}, {s.Predictor != nil, RolePredictor}, {s.ClosedLoop != nil, RolePredictor},
		{s.Coder != nil || s.route != nil, RoleCoder}, {s.Pass != nil, RolePass},
	} {
		if kind.set && role != "" {
			return ""
		} else if kind.set {
			role = kind.role
		}
	}
	return role
}

// HasKernels reports whether the stage runs on the GPU in a GPU's chain.
func (s Stage) HasKernels() bool {
	predictor, coder := Recipe{Predictor: s.Predictor, Coder: s.Coder}.builtIn(nil)
	return cmp.Or(s.Module, predictor.Module, coder.Module) != nil || s.quantizes || s.route != nil || s.ClosedLoop != nil
}

func (s Stage) check() error {
	if s.Role() == "" {
		return fmt.Errorf("stage %s must set exactly one of Predictor, Coder, Pass and ClosedLoop", s.Name)
	}
	return codec.Info{Name: s.Name, Options: s.Options}.Check()
}

func (s Stage) configured(options codec.Options) Stage {
	if s.Configure != nil {
		s.Configure(&s, options)
	}
	return s
}

func (s Stage) kernels() Kernels {
	if s.Module == nil {
		return Kernels{}
	}
	return Kernels{s.Module, codec.Key(s.Name), s.Option}
}

var (
	stages  sync.Map // from codec.Key of the name to the stage
	fusions sync.Map // from a coder's name to the kernels that fuse it with Lorenzo prediction
)

func init() {
	for _, s := range builtInStages {
		stages.Store(codec.Key(s.Name), s)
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
	if _, taken := stages.LoadOrStore(codec.Key(s.Name), s); taken {
		panic("pipeline: Register called twice for stage " + s.Name)
	}
}

// Fuse offers chains a module's kernels, NAME_line and NAME_bricks, for Lorenzo prediction and the named built-in coder.
func Fuse(coder string, m *gpu.Module, name string) {
	fusions.Store(coder, Kernels{Module: m, Name: name})
}

// Lookup finds a stage. Letter case and separators do not count.
func Lookup(name string) (Stage, error) {
	if s, ok := stages.Load(codec.Key(name)); ok {
		return s.(Stage), nil
	}
	var names []string
	for _, s := range Stages() {
		names = append(names, s.Name)
	}
	return Stage{}, fmt.Errorf("%w %q: the registered stages are %s", ErrUnknownStage, name, strings.Join(names, ", "))
}

var roles = []Role{RoleQuantizer, RolePredictor, RoleCoder, RolePass}

// Stages returns the registered stages, by role and then by name.
func Stages() (all []Stage) {
	for _, s := range stages.Range {
		all = append(all, s.(Stage))
	}
	slices.SortFunc(all, func(a, b Stage) int {
		return cmp.Or(slices.Index(roles, a.Role())-slices.Index(roles, b.Role()), strings.Compare(a.Name, b.Name))
	})
	return all
}
