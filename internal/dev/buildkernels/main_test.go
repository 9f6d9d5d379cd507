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

func TestAccessesAheadOfTheWaitAreFound(t *testing.T) {
	const listing = `	.headerflags	@"EF_CUDA_SM90"
.text.never_waits:
        /*0010*/                   LDG.E R2, desc[UR4][R2.64] ;
.text.waits_first:
        /*0010*/                   ACQBULK ;
        /*0020*/                   LDG.E R2, desc[UR4][R2.64] ;
.text.hoisted:
        /*0010*/               @P0 LDG.E.CONSTANT R2, desc[UR4][R2.64] ;
        /*0020*/                   ACQBULK ;
`
	assert.Equal(t, []string{"hoisted"}, withEarlyAccesses(listing))
}
