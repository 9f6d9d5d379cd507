package main

// #include "private.h"
import "C"

import (
	"unsafe"

	"github.com/gosz/gosz/gpu"
)

// onGPU is guard for a call on a GPU.
func onGPU(m *C.messages, ordinal C.int, call func(*gpu.Device) error) C.int {
	return guard(m, func() error {
		device, err := gpu.Open(int(ordinal))
		if err != nil {
			return err
		}
		return call(device)
	})
}

//export goszDeviceAlloc
func goszDeviceAlloc(m *C.messages, address *C.uintptr_t, size C.size_t, ordinal C.int) C.int {
	return onGPU(m, ordinal, func(device *gpu.Device) error {
		buffer, err := device.Alloc(asInt(size))
		*address = C.uintptr_t(buffer.Ptr)
		return err
	})
}

//export goszDeviceFree
func goszDeviceFree(m *C.messages, address C.uintptr_t, size C.size_t, ordinal C.int) C.int {
	return onGPU(m, ordinal, func(device *gpu.Device) error { return device.Free(bufferAt(address, asInt(size))) })
}

//export goszDeviceCopy
func goszDeviceCopy(m *C.messages, dst, src C.uintptr_t, size C.size_t, ordinal C.int) C.int {
	return onGPU(m, ordinal, func(device *gpu.Device) error {
		if err := device.Copy(bufferAt(dst, asInt(size)), bufferAt(src, asInt(size)), streamOf(0)); err != nil {
			return err
		}
		return device.Synchronize(streamOf(0))
	})
}

//export goszDeviceDownload
func goszDeviceDownload(
	m *C.messages, dst unsafe.Pointer, src C.uintptr_t, size C.size_t, ordinal C.int, stream C.uintptr_t,
) C.int {
	return onGPU(m, ordinal, func(device *gpu.Device) error {
		return device.Download(unsafe.Slice((*byte)(dst), size), bufferAt(src, asInt(size)), streamOf(stream))
	})
}
