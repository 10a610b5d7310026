package kernel

// A scan repeats two kernels over consecutive steps, each some lanes wide, and checks the shapes
// once: with few states, the checks would cost as much as the arithmetic. A matrix of messages has
// one step more than the others, for the row before the first.

// Forward does, for each step t in turn, MatMul(messages[t+1], onward, messages[t]) and
// Absorb(messages[t+1], likelihood[t], sums[t]).
func Forward(messages, onward, likelihood Matrix, sums []float64, lanes int) {
	require(scannable(&messages, &onward, likelihood.Cols, lanes) && shaped(&likelihood, onward.Rows, len(sums)), badShape)
	from, to, own := messages.ColRange(0, lanes), messages.ColRange(0, lanes), likelihood.ColRange(0, lanes)
	for at := 0; at < len(sums); at += lanes {
		from.Data, to.Data, own.Data = messages.Data[at:], messages.Data[at+lanes:], likelihood.Data[at:]
		matMul(&to, &onward, &from)
		absorb(&to, &own, sums[at:])
	}
}

// ForwardMax is Forward with MaxPlus and AbsorbMax.
func ForwardMax(messages, onward, logLikelihood Matrix, shifts []float64, lanes int) {
	require(scannable(&messages, &onward, logLikelihood.Cols, lanes) && shaped(&logLikelihood, onward.Rows, len(shifts)), badShape)
	from, to, own := messages.ColRange(0, lanes), messages.ColRange(0, lanes), logLikelihood.ColRange(0, lanes)
	for at := 0; at < len(shifts); at += lanes {
		from.Data, to.Data, own.Data = messages.Data[at:], messages.Data[at+lanes:], logLikelihood.Data[at:]
		maxPlus(&to, &onward, &from)
		absorbMax(&to, &own, shifts[at:])
	}
}

// Backward does, for each step t from the last, Smooth(messages[t+1], evidence[t], filtered[t],
// likelihood[t], sums[t]) and MatMul(messages[t], back, evidence[t]).
func Backward(messages, back, evidence, filtered, likelihood Matrix, sums []float64, lanes int) {
	k, n := back.Rows, len(sums)
	require(scannable(&messages, &back, n, lanes) && shaped(&evidence, k, n) && shaped(&filtered, k, n) && shaped(&likelihood, k, n), badShape)
	from, to := messages.ColRange(0, lanes), messages.ColRange(0, lanes)
	out, ahead, own := evidence.ColRange(0, lanes), filtered.ColRange(0, lanes), likelihood.ColRange(0, lanes)
	for at := n - lanes; at >= 0; at -= lanes {
		from.Data, to.Data = messages.Data[at+lanes:], messages.Data[at:]
		out.Data, ahead.Data, own.Data = evidence.Data[at:], filtered.Data[at:], likelihood.Data[at:]
		smooth(&from, &out, &ahead, &own, sums[at:])
		matMul(&to, &back, &out)
	}
}

// scannable reports whether a square matrix can carry messages over n columns of whole steps.
func scannable(messages, moves *Matrix, n, lanes int) bool {
	return lanes > 0 && n%lanes == 0 && shaped(moves, moves.Rows, moves.Rows) && shaped(messages, moves.Rows, n+lanes)
}
