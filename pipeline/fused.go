package pipeline

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/fusion"
	"github.com/gosz/gosz/internal/frame/payload/tiled"
)

// A fusedPlan is what it takes to choose among the kernels that do all of a tile's work, by how they get at its values.
type fusedPlan struct {
	fusion.Kernels
	layout    string
	elements  codec.Type
	arguments tiledArguments

	encode, decode []task // those that come first
}

func (k *kernels) planFused(r Recipe, job codec.Job, arguments tiledArguments) {
	f := &fusedPlan{
		Kernels: fusion.Kernels{Module: r.Fused.Module, Name: r.Fused.Name}, layout: r.Grid.KernelSuffix(),
		elements: job.Type, arguments: arguments, encode: k.encode, decode: k.decode,
	}
	k.fused = f
	k.useFused(f.Module, job.Type.String())
	k.steps = []codec.Step{{Stages: "quantize+" + r.describePredictor().name + "+" + r.describeCoder().name}}
	if r.Batches && job.Bound.Mode == codec.Absolute {
		find := func(role string) *gpu.Kernel { return k.find(f.Module, "fused", f.name(role, job.Type.String())) }
		k.batch = &batchPlan{find("batch_encode"), find("batch_decode"), arguments}
	}
}

func (f *fusedPlan) name(role, suffix string) string {
	return f.Name + "_" + f.layout + "_" + role + "_" + suffix
}

// useFused sets the tasks from the kernels of a module whose names have a suffix.
func (k *kernels) useFused(module *gpu.Module, suffix string) {
	f, tiles := k.fused, int(k.fused.arguments.tiles)
	launcher := func(label, role string, blocks int) task {
		return f.arguments.launcher(k.find(module, label, f.name(role, suffix)), blocks)
	}
	k.encode = slices.Clone(f.encode)
	if k.tables != nil {
		k.encode = append(k.encode, launcher("histogram", "sample", tiled.Samples(tiles)), k.fitTables)
	}
	k.encode = append(k.encode, launcher("fused", "encode", tiles))
	k.decode = append(slices.Clone(f.decode), launcher("fused", "decode", tiles))
}

// Widens is part of [narrow.Fusing].
func (k *kernels) Widens(t string) bool {
	return k.fused != nil && fusion.Halves(k.fused.Kernels) != nil && (t == "f16" || t == "bf16")
}

// Widen is part of [narrow.Fusing].
func (k *kernels) Widen(t string, workspace gpu.Ptr) error {
	k.fused.arguments.elementMap = workspace
	k.useFused(fusion.Halves(k.fused.Kernels), t)
	return k.failure
}

// Numbers is part of [pointwise.Fusing].
func (k *kernels) Numbers() bool {
	return k.fused != nil && fusion.HasNumbered(k.fused.Kernels) && k.fused.elements == codec.Float32
}

// Number is part of [pointwise.Fusing].
func (k *kernels) Number(m gpu.Ptr) error {
	k.fused.arguments.elementMap = m
	k.useFused(k.fused.Module, "numbered")
	return k.failure
}
