package pipeline

import (
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame/payload/tiled"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/frame/transpose"
)

// planFused is for kernels that do all of a tile's work.
func (k *kernels) planFused(r Recipe, arguments tiledArguments) {
	module, suffix := k.takeSteps(r, &arguments)
	tiles := r.Grid.Tiles()
	launch := func(label, role string, blocks int) gpu.Launch {
		return onTiles(label, r.Fused.Name+"_"+r.Grid.KernelSuffix()+"_"+role+"_"+suffix, blocks)
	}
	if k.tables != nil {
		sample := k.launch(module, launch("histogram", "sample", tiled.Samples(tiles)), arguments)
		k.Encoding = append(k.Encoding, sample, k.fitTables)
	}
	encode := k.launch(module, launch("fused", "encode", tiles), arguments)
	decode := k.launch(module, launch("fused", "decode", tiles), arguments)
	if fast, ok := k.findFastPath(module, r, suffix); ok {
		encode, decode = fast.plan(arguments, encode, decode)
	}
	k.Encoding, k.Decoding = append(k.Encoding, encode), append(k.Decoding, decode)
	k.Stages = []codec.Step{{Stages: "quantize+" + r.describePredictor().name + "+" + r.describeCoder().name}}
	if r.Batches && k.Job.Bound.Mode == codec.Absolute {
		encode, decode := launch("fused", "batch_encode", tiles), launch("fused", "batch_decode", tiles)
		k.Batch = func(b *runner.Runner, pairs []codec.Pair) { planBatch(b, pairs, module, encode, decode, arguments) }
	}
}

// takeSteps takes over the steps that the recipe has kernels for. It returns their module, and how their names end.
func (k *kernels) takeSteps(r Recipe, arguments *tiledArguments) (module *gpu.Module, suffix string) {
	if r.Grid.Components() > 1 {
		return r.Fused.Module, "vectors" // Its transposition is taken once all the tasks are there.
	}
	isHalf := func(t codec.Type) bool { return t == codec.Float16 || t == codec.BFloat16 }
	if offer := k.Offered(runner.TypeMap); offer != nil && isHalf(offer.Type) && r.Fused.Halves != nil {
		arguments.elementMap = offer.Take()
		return r.Fused.Halves, offer.Type.String()
	}
	if offer := k.Offered(runner.LogMap); offer != nil && offer.Type == codec.Float32 && r.Fused.Pointwise {
		arguments.elementMap = offer.Take()
		return r.Fused.Module, "pointwise"
	}
	return r.Fused.Module, k.Job.Type.String()
}

// takeVectors is for tasks that want the components of each vector side by side. They nearly always get the caller's
// array so, in place of its transposition. Any other has to be transposed back.
func (k *kernels) takeVectors(components int) {
	if offer := k.Offered(runner.Transposition); offer != nil && offer.Components == components {
		offer.Take()
		return
	}
	apart := transpose.Matrix{Rows: components, Columns: k.Job.Shape.Len() / components, ElementSize: k.Job.Type.Size()}
	apart.Around(k.Runner)
}
