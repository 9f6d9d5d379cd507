// Package interleaved is the payload of a fitted predictor and rANS coding. The two work together, since the predictor
// gives each residual its context. interleaved.cu is its twin.
//
// Inside the wrapping of payload.Wrap come an index of the streams, the records of the coder's tables and then those of
// the predictor's model, and the streams.
package interleaved

import (
	"math"
	"sync"

	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/internal/base/damage"
	"github.com/gosz/gosz/internal/base/parallel"
	"github.com/gosz/gosz/internal/base/records"
	"github.com/gosz/gosz/internal/base/reuse"
	"github.com/gosz/gosz/internal/frame/payload"
	ans "github.com/gosz/gosz/internal/stage/ans2"
	"github.com/gosz/gosz/stage/strips"
)

var (
	symbolsPool reuse.Pool[ans.Symbol]
	widePool    reuse.Pool[uint64]
)

// Stages make what lies inside the wrapping. Their methods take arrays that are not empty.
type Stages struct {
	Predictor ans.Predictor
	Coder     strips.Fitter // an [ans.Fitter] takes the contexts, and any other only the residuals
}

// Encode appends the streams of src to dst.
func (s Stages) Encode(dst []byte, src codec.Array, p codec.Params) ([]byte, error) {
	sizes := s.Predictor.Sizes()
	own, takesContexts := s.Coder.(ans.Fitter)
	list, wide := symbolsPool.Get(sizes.Streams*sizes.StreamLen), widePool.Get(sizes.Streams*sizes.StreamLen)
	defer symbolsPool.Put(list)
	defer widePool.Put(wide)
	streams := make([]ans.Symbols, sizes.Streams)
	for i := range streams {
		start, end := i*sizes.StreamLen, (i+1)*sizes.StreamLen
		streams[i] = ans.Symbols{List: list[start:end], Wide: wide[start:end], ValueBits: valueBits(src)}
		if own.Adaptive {
			streams[i].Guesses = make([]ans.Guess, sizes.StreamLen)
		}
	}
	model := s.Predictor.Encode(streams, src, p)

	defer p.Clock.Lap("code", p.Clock.Start())
	if !takesContexts {
		return encodeByOther(dst, s.Coder, model, streams)
	} else if own.Adaptive {
		return encodeAdaptively(dst, model, streams, sizes.Contexts), nil
	}
	stored := ans.Fit(count(streams, sizes.Contexts))
	tables, coded := ans.Load(stored), make([][]uint32, len(streams))
	parallel.Each(len(streams), 1, func(i, _ int) { coded[i] = tables.Encode(nil, &streams[i]) })
	asItIs := func(dst []uint32, i int) ([]uint32, payload.Entry) { return append(dst, coded[i]...), 0 }
	return payload.AppendTiles(dst, records.Join(append(stored, model...)), len(streams),
		func() (payload.Encoder, func()) { return asItIs, func() {} }), nil
}

func valueBits(a codec.Array) uint8 { return uint8(8 * a.Type.Size()) }

// count stops at the largest count, since a token that occurs must keep a share.
func count(streams []ans.Symbols, contexts int) []uint32 {
	var mu sync.Mutex
	total := make([]uint32, 32*contexts)
	parallel.Each(len(streams), 1, func(i, _ int) {
		counts := make([]uint32, len(total))
		streams[i].Count(counts)
		mu.Lock()
		defer mu.Unlock()
		for entry, n := range counts {
			total[entry] = uint32(min(uint64(total[entry])+uint64(n), math.MaxUint32))
		}
	})
	return total
}

// Decode is the inverse of [Stages.Encode].
func (s Stages) Decode(dst codec.Array, data []byte, p codec.Params) error {
	sizes := s.Predictor.Sizes()
	own, takesContexts := s.Coder.(ans.Fitter)
	restoreOpened := func(model [][]uint32, streams []ans.Source, err error) error {
		if err != nil {
			return err
		}
		return s.restore(dst, model, streams, p)
	}
	if !takesContexts {
		return restoreOpened(openByOther(data, s.Coder, sizes))
	} else if own.Adaptive {
		return restoreOpened(openAdaptively(data, sizes, valueBits(dst)))
	}
	entries, body, err := payload.Split(data, sizes.Streams)
	if err != nil {
		return err
	}
	for i, entry := range entries {
		if entry > payload.Entry(len(body)) || i > 0 && entry < entries[i-1] {
			return damage.Errorf("the index of the streams is malformed")
		}
	}
	stored, ok := records.Split(body[:entries[0]], sizes.TableRecords()+sizes.ModelRecords)
	if !ok {
		return damage.Errorf("the records of the model do not fit their room")
	}
	tables, streams := ans.Load(stored[:sizes.TableRecords()]), make([]ans.Source, sizes.Streams)
	release := tables.PrepareDecoding()
	defer release()
	for i := range streams {
		streams[i] = tables.NewDecoder(body[entries[i]:entries[i+1]], valueBits(dst))
	}
	return s.restore(dst, stored[sizes.TableRecords():], streams, p)
}

func (s Stages) restore(dst codec.Array, model [][]uint32, streams []ans.Source, p codec.Params) error {
	s.Predictor.Decode(dst, model, streams, p)
	for i, stream := range streams {
		if !stream.IsDone() {
			return damage.Errorf("stream %d of %d is malformed", i, len(streams))
		}
	}
	return nil
}
