package pipeline

import (
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/fusion"
)

// A halvesPlan is what it takes to swap a recipe's fused kernels for those of halves.cuh.
type halvesPlan struct {
	module *gpu.Module
	prefix string
}

// halvesFor returns nil if the recipe has no such kernels.
func halvesFor(r Recipe) *halvesPlan {
	module := fusion.Halves(fusion.Kernels{Module: r.Fused.Module, Name: r.Fused.Name})
	if module == nil {
		return nil
	}
	return &halvesPlan{module, r.Fused.Name + "_" + r.Grid.KernelSuffix()}
}

// Widens is part of [narrow.Fusing].
func (k *kernels) Widens(t string) bool { return k.halves != nil && (t == "f16" || t == "bf16") }

// Widen is part of [narrow.Fusing].
func (k *kernels) Widen(t string, workspace gpu.Ptr) error {
	h := k.halves
	k.fused.table = workspace
	launcher := func(role string) []task {
		return []task{k.fused.launcher(k.find(h.module, "fused", h.prefix+role+t), int(k.fused.tiles))}
	}
	k.encode, k.decode = launcher("_encode_"), launcher("_decode_")
	return k.failure
}
