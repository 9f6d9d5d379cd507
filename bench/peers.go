package bench

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/gosz/gosz"
	"github.com/gosz/gosz/bench/internal/peers"
	"github.com/gosz/gosz/codec"
	"github.com/gosz/gosz/gpu"
)

// A peer is another project's compressor, from a library that is loaded at run time.
type peer struct {
	name      string
	load      func() error
	onGPU     bool
	algorithm int
}

var allPeers = []peer{
	{name: "zfp", load: peers.LoadZFP},
	{name: "bitcomp", load: peers.LoadBitcomp, onGPU: true, algorithm: peers.BitcompDefault},
	{name: "bitcomp-sparse", load: peers.LoadBitcomp, onGPU: true, algorithm: peers.BitcompSparse},
}

// Peers returns the names of the other projects' compressors that are installed, and can run on some of the devices.
// [Config.Codecs] takes them as it does a codec's.
func Peers(devices []*gpu.Device) (names []string) {
	for _, p := range allPeers {
		if _, err := p.contenders(devices); err == nil && peerNamed(p.name) != nil {
			names = append(names, p.name)
		}
	}
	return names
}

// peerNamed returns nil if there is no such peer, or if a codec of the user's has the name.
func peerNamed(name string) *peer {
	at := slices.IndexFunc(allPeers, func(p peer) bool { return codec.Key(p.name) == codec.Key(name) })
	if _, errUnknown := gosz.Lookup(name); at < 0 || errUnknown == nil {
		return nil
	}
	return &allPeers[at]
}

func (p *peer) contenders(devices []*gpu.Device) (all []contender, err error) {
	for _, device := range devices {
		if device != nil && p.onGPU {
			all = append(all, contender{name: p.name, device: device, peer: p})
		}
	}
	if !p.onGPU {
		all = []contender{{name: p.name, peer: p}}
	}
	if len(all) == 0 {
		return nil, fmt.Errorf("%s runs only on a GPU", p.name)
	}
	if err := p.load(); err != nil {
		return nil, fmt.Errorf("the library of %s is not installed: %w", p.name, err)
	}
	return all, nil
}

// runPeer is [loadedField.runCodec] for a peer.
func (f *loadedField) runPeer(c contender, bound codec.Bound, row *Row) (size int, err error) {
	if bound.Mode != codec.Absolute || bound.Value == 0 {
		return 0, errors.New("an outside compressor takes an absolute or a relative bound that is not zero")
	}
	var trip peers.Trip
	if c.device == nil {
		row.Device = "cpu (1 core)"
		trip, err = peers.ZFP(f.array, f.decoded, bound.Value)
	} else if err = f.moveTo(c.device); err == nil {
		row.Steps = []codec.Step{{Stages: c.name}}
		trip, err = peers.Bitcomp(c.device, f.array, f.onDevice.array.Ptr, f.onDevice.decoded.Ptr, bound.Value,
			c.peer.algorithm)
	}
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, trip.Close()) }()
	if c.device != nil {
		return f.timeOnGPU(row, trip.Compress, func(int) error { return trip.Decompress() })
	}
	row.Compress, err = timeOnCPU(row.Size, func(*codec.Clock) (err error) {
		size, err = trip.Compress()
		return err
	})
	if err != nil {
		return 0, err
	}
	f.spoilDecoded()
	row.Decompress, err = timeOnCPU(row.Size, func(*codec.Clock) error { return trip.Decompress() })
	return size, err
}
