// Package fusion is the table of kernels that run a predictor and a coder at once. A frame does not say whether they
// were used, since the stages one by one write the same bytes. The variants own the kernels, and enter them here so
// that a chain of the same stages is as fast.
package fusion

import "github.com/gosz/gosz/gpu"

// A Pair names a built-in predictor and a built-in coder.
type Pair struct{ Predictor, Coder string }

// ClosedLoop stands for every closed-loop predictor, since those all leave their codes in the same form.
const ClosedLoop = "closed loop"

// Kernels are the kernels of a module whose names start with Name.
type Kernels struct {
	Module *gpu.Module
	Name   string
}

// The table changes only while packages are initialized.
var table = map[Pair]Kernels{}

// Add enters kernels for a predictor with each of some coders.
func Add(k Kernels, predictor string, coders ...string) {
	for _, coder := range coders {
		table[Pair{predictor, coder}] = k
	}
}

// Find returns the kernels for a pair, or else the zero value.
func Find(p Pair) Kernels { return table[p] }

var halves = map[Kernels]*gpu.Module{}

// AddHalves enters a module that has kernels of the same name for floats of 16 bits.
func AddHalves(k Kernels, module *gpu.Module) { halves[k] = module }

// Halves returns that module, or else nil.
func Halves(k Kernels) *gpu.Module { return halves[k] }

var numbered = map[Kernels]bool{}

// AddNumbered says that the module also has such kernels for a point-wise bound on float32 values.
func AddNumbered(k Kernels) { numbered[k] = true }

// HasNumbered reports whether it has.
func HasNumbered(k Kernels) bool { return numbered[k] }
