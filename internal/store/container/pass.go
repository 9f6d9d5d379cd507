package container

import (
	"github.com/gosz/gosz/internal/base/lossless"
	"github.com/gosz/gosz/internal/frame"
)

// A Pass is a lossless step after the codec. It covers a frame's payload, and leaves its header as it is.
type Pass uint32

// The passes.
const (
	NoPass Pass = iota
	Zstd

	guided // in a chunk's prefix: no pass, and a guide after the frame
)

func (p Pass) String() string { return [...]string{NoPass: "none", Zstd: "zstd"}[p] }

// apply runs the pass on the frame that ends dst, if that makes it smaller. It returns the pass that was applied.
func (p Pass) apply(dst []byte, frameAt int) ([]byte, Pass, error) {
	if p == NoPass {
		return dst, NoPass, nil
	}
	_, headerSize, err := frame.ParseHeader(dst[frameAt:])
	if err != nil {
		return dst, NoPass, err
	}
	payload := dst[frameAt+headerSize:]
	smaller, err := lossless.Zstd.Append(make([]byte, 0, len(payload)+len(payload)/1024+64), payload)
	if err != nil || len(smaller) >= len(payload) {
		return dst, NoPass, err
	}
	return append(dst[:frameAt+headerSize], smaller...), Zstd, nil
}
