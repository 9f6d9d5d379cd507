package pipeline

import (
	"math"
	"sync"
	"sync/atomic"

	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/frame/runner"
	"github.com/gosz/gosz/internal/stage/scan"
	"github.com/gosz/gosz/stage/tile"
)

// leastFastTiles is how many tiles each multiprocessor must get for the fast path to pay. There a warp takes several
// strips in turn, so a call that does not fill the device ends sooner with eight warps to a tile. Tests lower it.
var leastFastTiles = 6

// fastShape is Shape in fast/kernels.cuh.
type fastShape struct {
	units, unitThreads, unitBytes, allBytes, hasTable uint32
}

// on returns the units of a thread block that fit a device's shared memory, and their bytes.
func (s fastShape) on(info gpu.Info) (units, bytes int) {
	dropped := parallel.Count(max(int(s.allBytes)-info.SharedMemory, 0), int(s.unitBytes))
	return int(s.units) - dropped, int(s.allBytes) - dropped*int(s.unitBytes)
}

// fits reports whether there is such a kernel, and a device has room for it.
func (s fastShape) fits(info gpu.Info) bool {
	if s.units == 0 {
		return false
	}
	units, _ := s.on(info)
	return units > 0
}

type fastShapes struct{ encoder, decoder fastShape }

// A fastPath is the kernels of GOSZ_FAST_KERNELS or GOSZ_RAGGED_KERNELS for one plan.
type fastPath struct {
	*runner.Runner
	shapes fastShapes
	module *gpu.Module
	name   string // how the names of the encoder and the decoder start
	rest   string // the name of the kernel from GOSZ_REST_KERNELS
	grid   tile.Grid
}

// findFastPath reports whether a module has fast kernels that suit the array and the device.
func (k *kernels) findFastPath(m *gpu.Module, r Recipe, suffix string) (fastPath, bool) {
	g, info := r.Grid, k.Device.Info()
	hasShortAxes := g.Layout == tile.Line || max(g.X, g.Y, g.Z) <= math.MaxInt32
	if g.X == 0 || !hasShortAxes || g.Tiles() < leastFastTiles*info.Multiprocessors {
		return fastPath{}, false
	}
	layout := [...]string{tile.Line: "line", tile.Plane: "plane", tile.Box: "box"}[g.Layout]
	kind := "_fast_"
	if g.X%tile.BrickColumns != 0 {
		kind = "_ragged_"
	}
	f := fastPath{Runner: k.Runner, module: m, name: r.Fused.Name + kind + layout + "_" + suffix, grid: g}
	f.rest = r.Fused.Name + "_" + g.KernelSuffix() + "_rest_" + suffix
	f.shapes = f.readShapes()
	return f, f.shapes.encoder.fits(info)
}

// knownShapes saves each later plan a copy from the device.
var knownShapes sync.Map

// readShapes returns zeros if the module lacks the kernels.
func (f fastPath) readShapes() (shapes fastShapes) {
	key := [...]any{f.Device, f.module, f.name}
	if known, ok := knownShapes.Load(key); ok {
		return known.(fastShapes)
	}
	_, err := f.Device.Constant(f.module, f.name+"_shapes", raw.BytesOf(&shapes))
	if f.Fail(err); err == nil {
		knownShapes.Store(key, shapes)
	}
	return shapes
}

// fastArguments are GOSZ_FAST_PARAMETERS in fast/kernels.cuh, after the fields of the call.
type fastArguments struct {
	tiledArguments
	ledger, leftOver gpu.Ptr
}

// ledgerSize returns the bytes of Ledger in fast/ledger.cuh, with the slots that follow it.
func ledgerSize(tiles int) int {
	const headSize, groupSize, groupLen = 256, 512, 32
	return headSize + parallel.Count(tiles, groupLen)*(groupSize+groupLen*scan.SlotSize)
}

// plan returns tasks that take the fast path where they can, and otherwise run those of the general path.
func (f fastPath) plan(general tiledArguments, generalEncode, generalDecode runner.Task) (encode, decode runner.Task) {
	luck := f.newLuck()
	a := fastArguments{general, f.Alloc(nil, ledgerSize(f.grid.Tiles())).Ptr, luck.leftOver.Buffer().Ptr}
	fastEncode, fastDecode := runner.Tasks{f.encoder(a), f.restEncoder(a)}, generalDecode
	if f.shapes.decoder.fits(f.Device.Info()) {
		fastDecode = f.decoder(a)
	}
	isAligned := func(c runner.Call) bool { return c.Array%16 == 0 }
	encode = func(c runner.Call, s gpu.Stream) error {
		if isAligned(c) && luck.isWorthTrying() {
			return fastEncode.Run(c, s)
		}
		return generalEncode(c, s)
	}
	decode = func(c runner.Call, s gpu.Stream) error {
		if isAligned(c) {
			return fastDecode(c, s)
		}
		return generalDecode(c, s)
	}
	return encode, decode
}

// A fastLuck knows how a plan's last try of the fast encoder went. If that refuses a tile early, as it does at a tight
// bound, the call is an eighth slower than the general path alone. The next array is probably like the last.
type fastLuck struct {
	device   *gpu.Device
	leftOver gpu.Pinned // the tiles that the try left, which its kernel writes when it ends
	tiles    int
	passed   int // the calls that have not tried since
}

func (f fastPath) newLuck() *fastLuck {
	leftOver, err := f.Device.AllocPinned(4)
	luck := &fastLuck{device: f.Device, leftOver: leftOver, tiles: f.grid.Tiles()}
	if f.Fail(err); err == nil {
		clear(leftOver)
		f.Hold(luck)
	}
	return luck
}

// isWorthTrying does not wait for a try that is still queued. Either answer gives the same bytes.
func (l *fastLuck) isWorthTrying() bool {
	const mostPassed = 15 // so that the tries cost under 1% while they fail
	leftOver := int(atomic.LoadUint32(&raw.View[uint32](l.leftOver)[0]))
	if 4*leftOver > 3*l.tiles && l.passed < mostPassed {
		l.passed++
		return false
	}
	l.passed = 0
	return true
}

func (*fastLuck) Workspace() int { return 0 }
func (l *fastLuck) Close() error { return l.device.FreePinned(l.leftOver) }

func (f fastPath) encoder(a fastArguments) runner.Task {
	const wantedShared = 196 << 10 // of a multiprocessor, as EncoderMemory in fast/encode.cuh has it
	info, shape := f.Device.Info(), f.shapes.encoder
	teams, bytes := shape.on(info)
	l := gpu.Launch{Name: f.name + "_encode", Label: "fused", Threads: teams * int(shape.unitThreads)}
	l.StartsEarly = true
	kernel := f.Kernel(f.module, l)
	if kernel != nil {
		f.Fail(kernel.UseShared(bytes, min(100*wantedShared/sharedOfMultiprocessor(info), 100)))
	}
	l.Blocks = min(parallel.Count(f.grid.Tiles(), teams), f.resident(kernel, l.Threads))
	return runner.Launch(kernel, l, runner.Fields, raw.Arguments(&a))
}

func (f fastPath) restEncoder(a fastArguments) runner.Task {
	l := onTiles("fused", f.rest, f.grid.Tiles())
	l.StartsEarly = true
	kernel := f.Kernel(f.module, l)
	l.Blocks = min(l.Blocks, f.resident(kernel, l.Threads))
	return runner.Launch(kernel, l, runner.Fields, raw.Arguments(&a))
}

// resident returns how many of a kernel's thread blocks the device can run at once.
// Those that draw tickets need no more.
func (f fastPath) resident(kernel *gpu.Kernel, threads int) int {
	if kernel == nil {
		return 0
	}
	blocks, err := kernel.Resident(threads)
	f.Fail(err)
	return max(blocks, 1) * f.Device.Info().Multiprocessors
}

func (f fastPath) decoder(a fastArguments) runner.Task {
	const warpThreads, sectorSize = 32, 32
	info, shape := f.Device.Info(), f.shapes.decoder
	teams, bytes := shape.on(info)
	l := gpu.Launch{Name: f.name + "_decode", Label: "fused", Threads: teams * int(shape.unitThreads), Shared: bytes}
	l.Blocks, l.StartsEarly = parallel.Count(f.grid.Tiles(), l.Threads/warpThreads), true
	splitsSectors := f.grid.Layout != tile.Line && f.grid.X*f.Job.Type.Size()%sectorSize != 0
	switch {
	case shape.hasTable != 0:
		l.Blocks = min(l.Blocks, info.Multiprocessors)
	case splitsSectors:
		// With only twelve warps on a multiprocessor, the two parts of a sector meet in the cache.
		blocks := 12 * warpThreads / l.Threads
		l.Shared = max(l.Shared, sharedOfMultiprocessor(info)/blocks-2*reservedShared)
	}
	return f.Launch(f.module, l, runner.Fields, raw.Arguments(&a))
}

// reservedShared is the bytes of shared memory that the driver takes for each thread block.
const reservedShared = 1 << 10

func sharedOfMultiprocessor(info gpu.Info) int { return info.SharedMemory + reservedShared }
