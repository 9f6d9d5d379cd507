package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPredicatedReductionsAreFound(t *testing.T) {
	const listing = `	.headerflags	@"EF_CUDA_SM90"
.text.plain:
        /*0010*/               @P0 BRA ` + "`" + `(.L_x_1) ;
        /*0020*/                   REDUX.SUM UR4, R14 ;
.text.guarded:
.L_x_1:
        /*0010*/               @P2 REDUX.OR UR8, R9 ;
.text.negated:
        /*0010*/              @!P0 REDUX.SUM UR8, R9 ;
`
	assert.Equal(t, []string{"guarded", "negated"}, withPredicatedReductions(listing))
}
