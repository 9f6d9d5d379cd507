package main

// #include "private.h"
import "C"

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// A plan's handle is a number that is never used again, so a stale one is an error and no fault.
var (
	plans      sync.Map
	lastHandle atomic.Uintptr
)

func keep(plan *codec.Plan) C.uintptr_t {
	handle := C.uintptr_t(lastHandle.Add(1))
	plans.Store(handle, plan)
	return handle
}

func withPlan(m *C.message, handle C.uintptr_t, call func(*codec.Plan) error) C.int {
	return guard(m, func() error {
		plan, ok := plans.Load(handle)
		if !ok {
			return errors.New("the plan is NULL, or was destroyed")
		}
		return call(plan.(*codec.Plan))
	})
}

func bufferAt(address C.uintptr_t, size int) gpu.Buffer {
	return gpu.Buffer{Ptr: gpu.Ptr(address), Size: size}
}

func streamOf(handle C.uintptr_t) gpu.Stream { return gpu.StreamOf(uintptr(handle)) }

//export goszGPUCount
func goszGPUCount(m *C.message, count *C.int) C.int {
	return guard(m, func() error {
		infos, err := gpu.Devices()
		if errors.Is(err, gpu.ErrUnavailable) {
			err = nil
		}
		if err = cmp.Or(needs("the count", count), err); err == nil {
			*count = C.int(len(infos))
		}
		return err
	})
}

//export goszPlanCreate
func goszPlanCreate(m *C.message, handle *C.uintptr_t, array *C.gosz_array, o *C.gosz_options, ordinal C.int) C.int {
	return guard(m, func() error {
		a, err := layoutOf(array)
		if err := cmp.Or(err, needs("the plan", handle)); err != nil {
			return err
		}
		job, _, err := jobOf(a, o)
		if err != nil {
			return err
		} else if o.flags&C.GOSZ_EXACT_EXTREMES != 0 {
			return errors.New("exact extremes are for host memory: declare the fill values for a plan")
		}
		device, err := gpu.Open(int(ordinal))
		if err != nil {
			return err
		}
		plan, err := codec.NewPlan(device, job)
		if err == nil {
			*handle = keep(plan)
		}
		return err
	})
}

//export goszPlanForFrame
func goszPlanForFrame(m *C.message, handle *C.uintptr_t, array *C.gosz_array, frame C.uintptr_t, size C.size_t, ordinal C.int, stream C.uintptr_t) C.int {
	return guard(m, func() error {
		device, err := gpu.Open(int(ordinal))
		src := bufferAt(frame, asInt(size))
		if err := cmp.Or(needs("the plan", handle), needs("the array's description", array), codec.CheckBuffer("frame", src, 0, 4), err); err != nil {
			return err
		}
		plan, err := gosz.PlanFor(device, src, streamOf(stream))
		if err == nil {
			*handle = keep(plan)
			describe(array, plan.Job().Type, plan.Job().Shape, false)
		}
		return err
	})
}

//export goszPlanCompress
func goszPlanCompress(m *C.message, handle, frame C.uintptr_t, capacity C.size_t, size *C.size_t, values, stream C.uintptr_t) C.int {
	return withPlan(m, handle, func(plan *codec.Plan) error {
		if err := needs("the size", size); err != nil {
			return err
		}
		written, err := plan.Compress(bufferAt(frame, asInt(capacity)), bufferAt(values, plan.ArraySize()), streamOf(stream))
		*size = C.size_t(written)
		return err
	})
}

//export goszPlanDecompress
func goszPlanDecompress(m *C.message, handle, values, frame C.uintptr_t, size C.size_t, stream C.uintptr_t) C.int {
	return withPlan(m, handle, func(plan *codec.Plan) error {
		return plan.Decompress(bufferAt(values, plan.ArraySize()), bufferAt(frame, asInt(size)), streamOf(stream))
	})
}

//export goszPlanDestroy
func goszPlanDestroy(m *C.message, handle C.uintptr_t) C.int {
	if handle == 0 {
		return guard(m, func() error { return nil })
	}
	return withPlan(m, handle, func(plan *codec.Plan) error {
		plans.Delete(handle)
		return plan.Close()
	})
}
