package causal

const (
	maxTaps  = 24
	maxRows  = 6
	sizeRows = 4 // the first rows, which alone may count in a mean size
	pairs    = 7

	// A row's class says which earlier rows it has. The inner class has them all, and a filter for each set of quads.
	inner   = 11
	classes = inner + 1
	sets    = 4
	filters = inner + sets
)

// A stencilRow is an earlier row, so many slabs and rows back. Its taps reach `left` places back and `right` places on.
type stencilRow struct {
	dz, dy, left, right int
	sizeWeight          float32
}

// A spot is a place of a stencil's row, counted from the start of a quad.
type spot struct{ row, x int }

// ownRow is the row of a spot in the quad's own.
const ownRow = -1

// A stencil's taps are the `own` places before in the same row, the nearest first, and then each row's from the left.
type stencil struct {
	rank, own int
	rows      []stencilRow
	lead      int            // the greatest `right` of any row but the first
	decay     float32        // of the trail, a running sum of the own row's sizes
	witnesses [2]spot        // a quad's first place is flat if these have the count of the place before it
	pairs     [pairs][2]spot // a quad's variation is the sum of their distances

	// These follow from the rest.
	taps     []spot
	edgeTaps []int // the one straight behind a place in each row
	lateTaps []int
	tapSets  [filters][2]uint32
	classes  [classes]class
}

var stencils = [3]stencil{
	{
		rank: 1, own: 24, lead: 1, decay: 0.8, witnesses: [2]spot{{-1, -2}, {-1, -3}},
		pairs: [pairs][2]spot{
			{{-1, -1}, {-1, -2}}, {{-1, -2}, {-1, -3}}, {{-1, -3}, {-1, -4}}, {{-1, -4}, {-1, -5}},
			{{-1, -5}, {-1, -6}}, {{-1, -6}, {-1, -7}}, {{-1, -7}, {-1, -8}},
		},
	},
	{
		rank: 2, own: 4, lead: 2, decay: 0.4, witnesses: [2]spot{{0, 0}, {0, 1}},
		rows: []stencilRow{{0, 1, 3, 2, 3}, {0, 2, 2, 2, 1.2}, {0, 3, 2, 2, 0.4}},
		pairs: [pairs][2]spot{
			{{0, 0}, {0, 1}}, {{0, 1}, {0, 2}}, {{0, 2}, {0, 3}},
			{{0, 0}, {1, 0}}, {{0, 1}, {1, 1}}, {{0, 2}, {1, 2}}, {{0, 3}, {1, 3}},
		},
	},
	{
		rank: 3, own: 3, lead: 1, decay: 0.4, witnesses: [2]spot{{0, 0}, {1, 0}},
		rows: []stencilRow{
			{0, 1, 2, 2, 3}, {1, 0, 2, 1, 2}, {0, 2, 1, 1, 0.8}, {1, -1, 1, 1, 0.8}, {1, 1, 1, 1, 0}, {2, 0, 1, 1, 0},
		},
		pairs: [pairs][2]spot{
			{{0, 0}, {0, 1}}, {{0, 1}, {0, 2}}, {{0, 2}, {0, 3}},
			{{0, 1}, {2, 1}}, {{0, 2}, {2, 2}}, {{0, 1}, {4, 1}}, {{0, 2}, {4, 2}},
		},
	},
}

// classOf returns the class of a slab's row. In a volume it is four times the depth, plus 0 or 1 for the first two
// rows, 2 for the last, and otherwise 3. In a plane it is 8, plus how many rows of the track lie behind, up to 3.
func (s *stencil) classOf(in slab, r int) int {
	switch {
	case s.rank == 1 || s.rank == 2 && in.depth > 0:
		return inner
	case s.rank == 2:
		return 8 + min(r, 3)
	case r < 2:
		return 4*in.depth + r
	case r+1 >= in.rows:
		return 4*in.depth + 2
	}
	return 4*in.depth + 3
}

// isIn reports whether a class has the row.
func (r stencilRow) isIn(class int) bool {
	return r.dz <= class/4 && r.dy <= class%4 && (r.dy >= 0 || class%4 != 2)
}

// tapsOf returns the sets of taps of a filter, and of the edge filter that serves its rows' first places.
func (s *stencil) tapsOf(filter int) (taps, edge uint32) {
	return s.tapSets[filter][0], s.tapSets[filter][1]
}

func (s *stencil) findTaps(filter int) (taps, edge uint32) {
	taps = 1<<s.own - 1
	first := s.own
	for _, r := range s.rows {
		width := r.left + 1 + r.right
		if r.isIn(min(filter, inner)) {
			taps, edge = taps|(1<<width-1)<<first, edge|1<<(first+r.left)
		}
		first += width
	}
	if filter > inner {
		edge = 0
	}
	return taps, edge
}

// spots returns the taps of a quad's first place.
func (s *stencil) spots() []spot {
	all := make([]spot, 0, maxTaps)
	for k := range s.own {
		all = append(all, spot{ownRow, -1 - k})
	}
	for j, r := range s.rows {
		for x := -r.left; x <= r.right; x++ {
			all = append(all, spot{j, x})
		}
	}
	return all
}

// A class is what follows from the rows that it has.
type class struct {
	sizeWeights [sizeRows]float32 // these make the mean size of the residuals around a place, in 16ths of a step
	trailWeight float32
	edgeScale   float32 // turns the sizes behind a row's first place into a trail
	canBeFlat   bool
	neighbours  int32 // a bit for the place before, and for each witness that it has
}

func (s *stencil) class(number int) class {
	c := class{canBeFlat: number > 4 && number%4 != 0, neighbours: 1}
	for i, witness := range s.witnesses {
		if witness.row == ownRow || s.rows[witness.row].isIn(number) {
			c.neighbours |= 2 << i
		}
	}
	var sum float32
	for j, r := range s.rows[:min(len(s.rows), sizeRows)] {
		if r.isIn(number) {
			c.sizeWeights[j], sum = r.sizeWeight, sum+r.sizeWeight
		}
	}
	// An earlier row counts twice, and a row's first place misses by more.
	const ownWeight = 2.6
	scale := 16.0 / one / (ownWeight/(1-s.decay) + float32(2*sum))
	for j := range c.sizeWeights {
		c.sizeWeights[j] *= scale
	}
	c.trailWeight = ownWeight * scale
	if sum != 0 {
		c.edgeScale = 1.5 / (sum * scale * (1 - s.decay))
	}
	return c
}

func init() {
	for i := range stencils {
		s := &stencils[i]
		s.taps = s.spots()
		for k, tap := range s.taps {
			if tap.isLate() {
				s.lateTaps = append(s.lateTaps, k)
			} else if tap.x == 0 {
				s.edgeTaps = append(s.edgeTaps, k)
			}
		}
		for number := range s.tapSets {
			s.tapSets[number][0], s.tapSets[number][1] = s.findTaps(number)
		}
		for number := range s.classes {
			s.classes[number] = s.class(number)
		}
	}
}
