package lorenzo

import (
	"cmp"
	_ "embed"
	"fmt"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/stage/transfer"
	"github.com/gosz/gosz/stage/tile"
)

// Predict is the stage alone. It replaces an array of codes with their residuals, and returns each tile's prediction.
// It panics if the array is smaller than the grid.
func (a Adaptive) Predict(array []uint32, g tile.Grid) []tile.Prediction {
	predictions := make([]tile.Prediction, g.Tiles())
	// It fails only if this function does.
	_ = eachTile(array, g, func(codes *tile.Codes, t *tile.Tile, index int) bool {
		predictions[index] = a.Forward(codes, t)
		return true
	})
	return predictions
}

// Restore is the inverse of [Adaptive.Predict].
func (a Adaptive) Restore(array []uint32, g tile.Grid, predictions []tile.Prediction) error {
	if len(predictions) != g.Tiles() {
		return fmt.Errorf("%w: %d predictions for %d tiles", codec.ErrMismatch, len(predictions), g.Tiles())
	}
	return eachTile(array, g, func(codes *tile.Codes, t *tile.Tile, index int) bool {
		return a.Inverse(codes, t, predictions[index])
	})
}

func eachTile(array []uint32, g tile.Grid, f func(*tile.Codes, *tile.Tile, int) bool) error {
	return parallel.Ranges(g.Tiles(), 16, func(first, end int) error {
		var t transfer.Tile
		var codes tile.Codes
		for index := first; index < end; index++ {
			t.Locate(g, index)
			for s := range tile.Strips {
				transfer.Load(transfer.StripOf(&codes, s), array, &t, s)
			}
			if !f(&codes, &t.Tile, index) {
				return fmt.Errorf("%w: tile %d has an unknown prediction", codec.ErrCorrupt, index)
			}
			for s := range tile.Strips {
				transfer.Store(array, transfer.StripOf(&codes, s), &t, s)
			}
		}
		return nil
	})
}

//go:embed lorenzo.fatbin.zst
var image []byte

var module = gpu.NewModule(image, "lorenzo.cu")

// predictionSize is the bytes of a [tile.Prediction] in device memory.
const predictionSize = 8

// A DevicePredictor runs the stage alone on an array in device memory. Its calls only queue work, and are safe for
// concurrent use. A tile's prediction takes eight bytes there: the choice and then the base, at 32 bits each.
type DevicePredictor struct {
	mu               sync.Mutex
	predict, restore *gpu.Kernel
	grid             tile.Grid
	choices          uint8
}

// OnDevice returns the kernels for a grid.
func (a Adaptive) OnDevice(device *gpu.Device, g tile.Grid) (*DevicePredictor, error) {
	predict, errPredict := device.Kernel(module, "lorenzo_"+g.KernelSuffix()+"_predict")
	restore, errRestore := device.Kernel(module, "lorenzo_"+g.KernelSuffix()+"_restore")
	if err := cmp.Or(errPredict, errRestore); err != nil {
		return nil, err
	}
	return &DevicePredictor{predict: predict, restore: restore, grid: g, choices: a.Choices(g)}, nil
}

// Predict queues [Adaptive.Predict].
func (k *DevicePredictor) Predict(array, predictions gpu.Buffer, s gpu.Stream) error {
	return k.launch(k.predict, array, predictions, s)
}

// Restore queues [Adaptive.Restore]. A tile whose prediction is unknown stays as it is.
func (k *DevicePredictor) Restore(array, predictions gpu.Buffer, s gpu.Stream) error {
	return k.launch(k.restore, array, predictions, s)
}

func (k *DevicePredictor) launch(kernel *gpu.Kernel, array, predictions gpu.Buffer, s gpu.Stream) error {
	g := k.grid
	err := cmp.Or(array.Check("array", 4*g.X*g.Y*g.Z, 4),
		predictions.Check("predictions", predictionSize*g.Tiles(), 4))
	if err != nil {
		return err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	arguments := struct {
		array, predictions gpu.Ptr
		choices            uint64
		grid               tile.GridArguments
	}{array.Ptr, predictions.Ptr, uint64(k.choices), g.KernelArguments(0)}
	return kernel.Launch(s, g.Tiles(), tile.Blocks, raw.Arguments(&arguments)...)
}
