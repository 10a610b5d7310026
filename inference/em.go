package inference

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hmmrun/hmmrun/emissions"
	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/internal/kalman"
)

// Expecter runs the E-step, wherever the data is. See Evaluator.Expect.
type Expecter interface {
	Expect(ctx context.Context, g *graph.Graph, params, stats []float64) (logLikelihood float64, err error)
}

// Run is one course of EM. It holds plain values, so it can be stored and carried on.
type Run struct {
	Params        []float64
	LogLikelihood float64
	// Trace holds the log-likelihood after each iteration, which is one E-step.
	Trace     []float64
	Converged bool
	// Visits holds the expected rows in each state of each latent.
	Visits [][]float64

	Objective float64   // the log-likelihood, plus the prior that smoothing stands for
	Next      []float64 // the M-step from Params; nil if they have not been evaluated
	Reach     float64   // the longest extrapolation that may be tried
	Gains     []float64 // of the last few rounds
	Tied      bool      // a linear run met a spike, and began again; see graph.Spiked
}

// EM climbs from a start.
type EM struct {
	Graph *graph.Graph
	Data  Expecter
	// Tolerance is how far below its optimum the log-likelihood may be estimated to stop.
	// With zero, every iteration is run.
	Tolerance  float64
	Accelerate bool
	Crawl      float64 // see Settings
	// Step, if set, is called after each round of iterations.
	Step func(*Run)
}

// point is evaluated parameters.
type point struct {
	params, next, statistics []float64
	logLikelihood, objective float64
	visits                   [][]float64
}

// Climb carries a run on until it converges or has had the given number of iterations in all.
// After an error the run still holds its best parameters.
func (em *EM) Climb(ctx context.Context, r *Run, iterations int) error {
	if r.Tied {
		em = em.withTie()
	}
	if r.Next == nil {
		start, err := em.evaluate(ctx, r.Params)
		if err != nil {
			return err
		}
		r.moveTo(start)
		r.Reach, r.Gains = 4, nil
	}
	for r.Converged = em.settled(r); !r.Converged && len(r.Trace) < iterations && !em.crawls(r); r.Converged = em.settled(r) {
		before, origin := r.Objective, r.Params
		if err := em.step(ctx, r); err != nil {
			return err
		}
		if em.Accelerate && em.Graph.Engine == graph.LinearGaussian && len(r.Trace) >= slopeAfter && len(r.Trace)+2 <= iterations {
			if err := em.followSlope(ctx, r, iterations); err != nil {
				return err
			} else if em.Graph.Spiked(r.Params) {
				return em.climbTied(ctx, r, iterations)
			}
		} else if em.Accelerate && len(r.Trace)+2 <= iterations && r.Objective-before > noise(before) {
			if err := em.leap(ctx, r, origin); err != nil {
				return err
			}
		}
		if r.Gains = append(r.Gains[max(len(r.Gains)-2, 0):], r.Objective-before); em.Step != nil {
			em.Step(r)
		}
	}
	return nil
}

func (em *EM) evaluate(ctx context.Context, params []float64) (p point, err error) {
	stats := make([]float64, em.Graph.Statistics)
	p.params, p.statistics = params, stats
	if err := ctx.Err(); err != nil {
		return p, err
	}
	if p.logLikelihood, err = em.Data.Expect(ctx, em.Graph, params, stats); err != nil {
		return p, err
	}
	for _, l := range em.Graph.Latents {
		p.visits = append(p.visits, slices.Clone(graph.In(stats, l.Visits)))
	}
	p.objective = p.logLikelihood + em.Graph.LogPrior(params)
	if p.next, err = em.Graph.Maximize(params, stats); err != nil {
		return p, err
	}
	if sum := floats.Sum(p.next) + p.objective; math.IsNaN(sum) || math.IsInf(sum, 0) {
		return p, errOverflow
	}
	return p, nil
}

var errOverflow = errors.New("the data's values are too large for the arithmetic of a fit; look for a stand-in such as 1e308, and list it in missing")

// IsDeadEnd reports whether an error is the fault of the parameters tried, so that others may do.
func IsDeadEnd(err error) bool {
	_, impossible := errors.AsType[*ImpossibleError](err)
	_, invalid := errors.AsType[*emissions.AttributeError](err)
	return impossible || invalid || errors.Is(err, errOverflow) || errors.Is(err, kalman.ErrOverflow) || errors.Is(err, graph.ErrLongStay)
}

func (r *Run) moveTo(p point) {
	r.Params, r.Next, r.Visits = p.params, p.next, p.visits
	r.LogLikelihood, r.Objective = p.logLikelihood, p.objective
}

// noise is the rounding in a log-likelihood of the given size.
func noise(objective float64) float64 { return 1e-10 + 1e-13*math.Abs(objective) }

// step takes one EM step. An exact M-step never loses ground, but a Newton step can overshoot,
// and is then halved until it gains.
func (em *EM) step(ctx context.Context, r *Run) error {
	full, err := em.evaluate(ctx, r.Next)
	switch {
	case err == nil && full.objective >= r.Objective-100*noise(r.Objective):
		r.moveTo(full)
	case err != nil && !IsDeadEnd(err):
		return err
	default:
		shorter, failure := em.shorten(ctx, r)
		switch {
		case failure != nil:
			return failure
		case shorter != nil:
			r.moveTo(*shorter)
		case err != nil:
			return err
		case len(r.Trace) == 0:
			r.moveTo(full) // the start lay beyond a floor that the M-step keeps to
		default:
			r.Next = r.Params
		}
	}
	r.Trace = append(r.Trace, r.LogLikelihood)
	return nil
}

// shorten returns a point on the way to r.Next that gains, or nil.
func (em *EM) shorten(ctx context.Context, r *Run) (*point, error) {
	g := em.Graph
	from, to := g.Unconstrain(r.Params), g.Unconstrain(r.Next)
	for range 12 {
		floats.Add(to, from)
		floats.Scale(0.5, to)
		if p, err := em.try(ctx, g.Constrain(to, r.Params)); err != nil || p != nil && p.objective > r.Objective {
			return p, err
		}
	}
	return nil, nil
}

// try evaluates parameters that are only a guess. It returns nil if they are out of a family's range.
func (em *EM) try(ctx context.Context, params []float64) (*point, error) {
	if params == nil {
		return nil, nil
	}
	p, err := em.evaluate(ctx, params)
	switch {
	case err == nil:
		return &p, nil
	case IsDeadEnd(err):
		return nil, nil
	}
	return nil, err
}

// leap extrapolates two EM steps from origin (SQUAREM, Varadhan and Roland 2008), steadies the
// result with a third, and keeps it only if it gains.
func (em *EM) leap(ctx context.Context, r *Run, origin []float64) error {
	g := em.Graph
	target, change, bend := g.Unconstrain(origin), g.Unconstrain(r.Params), g.Unconstrain(r.Next)
	floats.Sub(bend, change)
	floats.Sub(change, target)
	floats.Sub(bend, change)
	length := min(floats.Norm(change, 2)/floats.Norm(bend, 2), r.Reach)
	if !(length > 1.2) {
		return nil
	}
	floats.AddScaled(target, 2*length, change)
	floats.AddScaled(target, length*length, bend)
	p, err := em.try(ctx, g.Constrain(target, r.Next))
	if p != nil {
		r.Trace = append(r.Trace, r.LogLikelihood)
		p, err = em.try(ctx, p.next)
	}
	switch {
	case err != nil:
		return err
	case p == nil || p.objective < r.Objective:
		r.Reach = max(length/4, 2)
	case length == r.Reach:
		r.Reach *= 4
		fallthrough
	default:
		r.moveTo(*p)
	}
	r.Trace = append(r.Trace, r.LogLikelihood)
	return nil
}

// settled reports whether the run is within the tolerance of its optimum. One small gain proves
// nothing, so it sums the geometric series that the last gains begin.
func (em *EM) settled(r *Run) bool {
	n := len(r.Gains)
	if em.Tolerance == 0 {
		return false
	}
	if floats.Equal(r.Params, r.Next) || n > 0 && math.Abs(r.Gains[n-1]) <= noise(r.Objective) {
		return true
	}
	if n < 3 || math.Abs(r.Gains[1])+math.Abs(r.Gains[2]) > em.Tolerance {
		return false
	}
	rate := math.Sqrt(r.Gains[2] / r.Gains[0])
	return rate < 1 && r.Gains[2]*rate/(1-rate) < em.Tolerance
}

// crawls reports whether a long run gains too little to be worth going on with.
func (em *EM) crawls(r *Run) bool {
	const long = 80
	return em.Crawl > 0 && len(r.Trace) >= long && r.LogLikelihood-r.Trace[len(r.Trace)/2] < em.Crawl
}
