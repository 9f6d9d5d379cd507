package fit_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/gosz/gosz/internal/base/fit"
	"github.com/gosz/gosz/internal/base/records"
)

func TestSolveFindsTheWeightsThatMadeTheSample(t *testing.T) {
	r, rows := rand.New(rand.NewPCG(1, 2)), make([]fit.Row, 1000)
	for s := range rows {
		for k := range rows[s] {
			rows[s][k] = float32(100 * r.NormFloat64())
		}
		value := rows[s][0]/4 + 1.5*rows[s][3] - 0.75*rows[s][17] + float32(r.NormFloat64()/100)
		for k := range rows[s] {
			rows[s][k] -= value
		}
	}
	var gram fit.Gram
	gram.Add(rows, func(int) float32 { return 1 })
	const allowed = math.MaxUint32 - 1
	filter := gram.Solve(fit.Problem{Allowed: allowed, Most: 16, Population: 1000})
	assert.Equal(t, [fit.Width]int32{3: 6144, 17: -3072}, filter.Weights)
	assert.Less(t, filter.Miss(&rows[0], 0), 0.05)

	var w records.Writer
	filter.Write(&w, allowed)
	assert.Equal(t, filter, fit.Read(&records.Reader{Record: w.Record()}, allowed))
}
