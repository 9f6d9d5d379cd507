package repack

import (
	"slices"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/raw"
	"github.com/gosz/gosz/internal/files/cdm"
)

// Readers mostly want a map: one level of one step. A chunk for each makes that quick, but gives up the prediction
// from the level and the step before.
const (
	mostMapCost = 0.03 // as a share of the variable's size

	leastMapLen   = 1 << 12   // values; a smaller map cannot bear the header of a chunk
	quickSize     = 256 << 10 // bytes of a chunk that is quick to read anyway
	indexEntry    = 16        // bytes that the file spends on each chunk
	trialMapLen   = 1 << 18   // values of each map in a trial
	trialPartSize = 8 << 20   // bytes of all its maps
)

// chooseChunk returns the chunk of a variable for which none is asked. The search for a size tries many bounds, and
// the choice at the first stands for all.
func (r *repacking) chooseChunk(v *variable) (_ codec.Shape, err error) {
	if v.bound == (codec.Bound{}) {
		return r.tryMaps(v)
	}
	if v.lossyChunk == nil {
		v.lossyChunk, err = r.tryMaps(v)
	}
	return v.lossyChunk, err
}

// tryMaps returns a chunk for each map if a trial shows that to cost little, and otherwise the usual chunk.
func (r *repacking) tryMaps(v *variable) (codec.Shape, error) {
	usual := v.chunkFor(nil)
	if v.levelAxis < 0 || v.isGrid || usual[v.levelAxis] == 1 || usual.Len()*v.ElementSize <= quickSize {
		return usual, nil
	}
	asked := make(codec.Shape, len(v.Shape))
	var mapAxes []int
	for axis := range asked {
		if axis == v.levelAxis || v.isStep(axis) {
			asked[axis] = 1
		} else {
			mapAxes = append(mapAxes, axis)
		}
	}
	byMap := v.chunkFor(asked)
	if byMap.Len() < leastMapLen || r.checkChunk(v, usual) != nil {
		return usual, nil
	}

	// The trial takes the same values from the variable's middle, as one chunk and as one for each map.
	slice := slices.Clone(byMap)
	v.cutDown(slice, mapAxes, trialMapLen)
	part := slices.Clone(slice)
	for axis, extent := range slices.Backward(usual) {
		if asked[axis] == 1 {
			part[axis] = min(extent, max(trialPartSize/v.ElementSize/part.Len(), 1))
		}
	}
	box := v.middle(part)
	data, err := v.read(nil, box)
	if err != nil {
		return nil, err
	}
	together, err := r.sizeInChunks(v, box, data, part)
	if err != nil {
		return nil, err
	}
	apart, err := r.sizeInChunks(v, box, data, slice)
	if float64(apart) < (1+mostMapCost)*float64(together) {
		return byMap, err
	}
	return usual, err
}

// middle returns the box of some shape at the variable's centre.
func (v *variable) middle(shape codec.Shape) codec.Region {
	box := make(codec.Region, len(shape))
	for axis, extent := range shape {
		start := (v.Shape[axis] - extent) / 2
		box[axis] = codec.Range{Start: start, End: start + extent}
	}
	return box
}

// sizeInChunks returns the bytes that the elements of a box take in chunks that divide it, in the likely encoding.
func (r *repacking) sizeInChunks(v *variable, box codec.Region, data []byte, chunk codec.Shape) (size int, _ error) {
	encodings, err := r.encodings(v, v.bound, chunk)
	if err != nil {
		return 0, err
	}
	likely := encodings[max(slices.IndexFunc(encodings, func(e encoding) bool { return e.isOptional }), 0)]
	var buffer []byte
	for tile := range cdm.Tiles(box, chunk) {
		buffer = raw.Gather(buffer[:0], data, v.ElementSize, tile.Within(box).Runs(box.Shape()))
		encoded, err := likely.encode(buffer, tile, r.Devices[0])
		if err != nil {
			return 0, err
		}
		size += len(encoded) + indexEntry
	}
	return size, nil
}
