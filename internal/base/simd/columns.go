package simd

// A QuadRow is a row of a tile of package multilevel, with a column of eight codes for each lane. The assembly knows
// its layout.
type QuadRow struct {
	Quads    [2]block // a column's halves; in class 0, its odd codes and then zero
	Contexts [2]block
	Sums     [2]block // of the sizes beside each quad
	Evens    block    // a column's even codes in class 0, and otherwise zero
	At       block    // where each column of the tile's first row lies
	Columns  [32]uint64
	Near     [4][32]uint64 // the columns beside those, in lower classes

	Lanes, Class, NearCount int
	HasBig                  uint32 // a bit for each lane
}

// FindContexts sets the contexts and the sums. The quads must be those of the row before.
func (r *QuadRow) FindContexts(idle int) bool {
	if Enabled {
		quadContexts(at(r), idle)
	}
	return Enabled
}

// List sets the quads from the columns, and then their steps, by a table that has an entry to spare. It returns how
// many codes are not zero.
func (r *QuadRow) List(steps, table []uint16, idle, idleStep int) (nonzeros int, isDone bool) {
	if !Enabled {
		return 0, false
	}
	return listQuads(at(r), at(&steps[0]), at(&table[0]), idle, idleStep), true
}

// Expand replaces each symbol that a decoder has left in the quads with its entry in a table.
func (r *QuadRow) Expand(table []uint32) bool {
	if Enabled {
		expandQuads(at(r), at(&table[0]))
	}
	return Enabled
}

// Join sets the columns from the quads.
func (r *QuadRow) Join() bool {
	if Enabled {
		joinQuads(at(r))
	}
	return Enabled
}

// queueRoom is for under 32 columns that wait, 32 that join them, and a vector.
const queueRoom = 72

// A Queue has the columns that wait for their big places to be coded. The first 32 are dealt to the lanes, and each
// round takes one place of each. The assembly knows its layout.
type Queue struct {
	Quads [2][queueRoom]uint32
	At    [queueRoom]uint32
	Sums  [queueRoom]uint32 // of both quads, in 16 bits each

	Left         block // a bit for each big place that has not had its round
	QuadContexts [2]block

	// Of the round in hand.
	Places, Contexts, Symbols, Sizes block
	Widths, Extra                    block // of the raw bits that a symbol's step has no room for

	Len int
}

// Push adds a row's columns that have a big place. They lie so far from the tile's first row.
func (q *Queue) Push(r *QuadRow, distance int) bool {
	if Enabled {
		pushColumns(at(q), at(r), distance)
	}
	return Enabled
}

// Deal sets what is left in each lane, and the contexts of its quads.
func (q *Queue) Deal(firstContext int) bool {
	if Enabled {
		dealColumns(at(q), firstContext)
	}
	return Enabled
}

// Next starts a round, and returns the lanes that have a place in it.
func (q *Queue) Next(idle int) (busy uint32, isDone bool) {
	if !Enabled {
		return 0, false
	}
	return uint32(nextPlaces(at(q), idle)), true
}

// MaxQuickSize is the greatest size whose raw bits fit a step and one round. Those up to it have the first 24 tokens.
const MaxQuickSize = 1<<15 + 1

// The methods below need [Enabled].

// FindSizes sets the sizes of the round's codes, and returns the lanes in which that is 127 or more.
func (q *Queue) FindSizes() (wide uint32) { return uint32(findSizes(at(q))) }

// List sets the step of the round's sizes, which must be quick, and then the round of their other raw bits. It reports
// whether there are any. The entries of the contexts start at that of context 0, as if all had 32.
func (q *Queue) List(steps *[64]uint16, firstEntry, idleStep int) bool {
	return listSizes(at(q), at(steps), firstEntry, idleStep) != 0
}

// FindWidths sets those of the round's symbols, and reports whether all their sizes are quick.
func (q *Queue) FindWidths() bool { return findWidths(at(q)) == 0 }

// Settle sets the sizes and the codes from the symbols and the extra bits, which it clears. It returns the lanes whose
// size is 127 or more.
func (q *Queue) Settle() (wide uint32) { return uint32(settleSizes(at(q))) }
