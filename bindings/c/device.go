package main

// #include "private.h"
import "C"

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/frame"
)

// C may not keep a Go pointer, so it gets a handle. No number is used again, so a stale one is an error and no fault.
var (
	plans      sync.Map
	lastHandle atomic.Uintptr
)

func newHandle(plan *gosz.Plan) C.uintptr_t {
	handle := C.uintptr_t(lastHandle.Add(1))
	plans.Store(handle, plan)
	return handle
}

// withPlan is guard for a call on a plan.
func withPlan(m *C.messages, handle C.uintptr_t, call func(*gosz.Plan) error) C.int {
	return guard(m, func() error {
		plan, ok := plans.Load(handle)
		if !ok {
			return errors.New("the plan is NULL, or was destroyed")
		}
		return call(plan.(*gosz.Plan))
	})
}

func bufferAt(address C.uintptr_t, size int) gpu.Buffer {
	return gpu.Buffer{Ptr: gpu.Ptr(address), Size: size}
}

func streamOf(handle C.uintptr_t) gpu.Stream { return gpu.StreamOf(uintptr(handle)) }

//export goszGPUCount
func goszGPUCount(m *C.messages, count *C.int) C.int {
	return guard(m, func() error {
		if err := notNull("the count", count); err != nil {
			return err
		}
		infos, err := gpu.Devices()
		if err != nil && !errors.Is(err, gpu.ErrUnavailable) {
			return err
		}
		*count = C.int(len(infos))
		return nil
	})
}

//export goszPlanCreate
func goszPlanCreate(m *C.messages, handle *C.uintptr_t, array *C.gosz_array, o *C.gosz_options, ordinal C.int) C.int {
	return guard(m, func() error {
		a, errArray := layoutOf(array)
		if err := cmp.Or(errArray, notNull("the plan", handle)); err != nil {
			return err
		}
		job, _, err := jobOf(a, o)
		if err != nil {
			return err
		}
		if o.flags&C.GOSZ_EXACT_EXTREMES != 0 {
			return errors.New("exact extremes are for host memory: declare the fill values for a plan")
		}
		device, err := gpu.Open(int(ordinal))
		if err != nil {
			return err
		}
		job.ExactZeros = job.ExactZeros || job.KeepMean // As in [gosz.NewPlan].
		plan, err := frame.NewPlan(device, job)
		if err != nil {
			return err
		}
		*handle = newHandle(plan)
		return nil
	})
}

//export goszPlanForFrame
func goszPlanForFrame(
	m *C.messages, handle *C.uintptr_t, array *C.gosz_array,
	frame C.uintptr_t, size C.size_t, ordinal C.int, stream C.uintptr_t,
) C.int {
	return guard(m, func() error {
		src := bufferAt(frame, asInt(size))
		errFrame := src.Check("frame", 0, 4)
		if err := cmp.Or(notNull("the plan", handle), notNull("the array's description", array), errFrame); err != nil {
			return err
		}
		device, err := gpu.Open(int(ordinal))
		if err != nil {
			return err
		}
		plan, err := gosz.PlanFor(device, src, streamOf(stream))
		if err != nil {
			return err
		}
		*handle = newHandle(plan)
		*array = describe(plan.Job().Type, plan.Job().Shape, false)
		return nil
	})
}

//export goszPlanCompress
func goszPlanCompress(
	m *C.messages, handle, frame C.uintptr_t, capacity C.size_t, size *C.size_t, values, stream C.uintptr_t,
) C.int {
	return withPlan(m, handle, func(plan *gosz.Plan) error {
		if err := notNull("the size", size); err != nil {
			return err
		}
		dst, src := bufferAt(frame, asInt(capacity)), bufferAt(values, plan.ArraySize())
		written, err := plan.Compress(dst, src, streamOf(stream))
		*size = C.size_t(written)
		return err
	})
}

//export goszPlanDecompress
func goszPlanDecompress(m *C.messages, handle, values, frame C.uintptr_t, size C.size_t, stream C.uintptr_t) C.int {
	return withPlan(m, handle, func(plan *gosz.Plan) error {
		return plan.Decompress(bufferAt(values, plan.ArraySize()), bufferAt(frame, asInt(size)), streamOf(stream))
	})
}

//export goszPlanDestroy
func goszPlanDestroy(m *C.messages, handle C.uintptr_t) C.int {
	if handle == 0 {
		// As free does, it takes NULL. The guard clears the last message.
		return guard(m, func() error { return nil })
	}
	return withPlan(m, handle, func(plan *gosz.Plan) error {
		plans.Delete(handle)
		return plan.Close()
	})
}
