package cluster

import (
	"context"
	"fmt"
	"path/filepath"

	"github.com/hmmrun/hmmrun/graph"
	"github.com/hmmrun/hmmrun/inference"
	"github.com/hmmrun/hmmrun/internal/table"
)

// order is what one pass asks of every shard.
type order struct {
	Reading  reading
	Question question
}

// question is a value that a shard can answer; see questions.go.
type question interface {
	answer(ctx context.Context, s *openShard) (any, error)
}

// openShard is a shard of one fit, on the worker that holds it.
type openShard struct {
	*parsed
	index  int
	fit    *compiled
	folder folder
	worker *Worker
}

func answerFile(order string, shard int) string { return fmt.Sprintf("%s.%d", order, shard) }

// answer stores each shard's answer to an order, and returns the queue that finds these shards again.
func (w *Worker) answer(ctx context.Context, t task) (string, error) {
	return w.own, w.attend(ctx, t.Folder, func(f folder) error { return w.answerIn(ctx, f, t) })
}

func (w *Worker) answerIn(ctx context.Context, f folder, t task) error {
	o, err := get[order](f, t.Order)
	if err != nil {
		return err
	}
	w.cache.Lock()
	defer w.cache.Unlock()
	for _, index := range t.Shards {
		s, err := w.openShard(ctx, f, index, o.Reading)
		if err != nil {
			return err
		}
		answer, err := o.Question.answer(ctx, s)
		if err != nil {
			return err
		}
		if err := f.put(answerFile(t.Order, index), answer); err != nil {
			return err
		}
	}
	return nil
}

func (w *Worker) openShard(ctx context.Context, f folder, index int, r reading) (*openShard, error) {
	c := w.cache
	if c.fits[f.Name()] == nil {
		p, err := get[plan](f, planFile)
		if err != nil {
			return nil, err
		}
		c.fits[f.Name()] = &compiled{plan: p, plugins: w.NewRegistry()}
	}
	fit, key := c.fits[f.Name()], shardKey{filepath.Dir(f.Name()), fmt.Sprint(r.Textual), index}
	files, held := fit.Shards[index], c.shards[key]
	err := files.check(w.roots)
	if err == nil && held == nil {
		held, err = w.parse(ctx, &fit.plan, files, r.Textual)
		defer c.trim()
	}
	if err != nil {
		return nil, err
	}
	c.clock++
	c.shards[key], held.used = held, c.clock
	if r.Checksums != nil && r.Checksums[index] != held.checksum {
		return nil, files.changed()
	}
	return &openShard{held, index, fit, f, w}, nil
}

// parse reads files that have passed their check.
func (w *Worker) parse(ctx context.Context, p *plan, files shard, textual []int) (*parsed, error) {
	request := p.request(files, textual)
	request.Threads, request.MemoryLimit = w.Threads, w.TableBytes
	t, err := table.Read(ctx, request)
	if changed := files.check(w.roots); changed != nil { // which would explain any other error
		err = changed
	}
	if err != nil {
		return nil, err
	}
	w.Log.Debug().Stringer("shard", files).Int("rows", t.Rows).Msg("parsed")
	checksum, err := files.checksum()
	return &parsed{Table: t, checksum: checksum, evaluators: map[*graph.Graph]*inference.Evaluator{}}, err
}

// bind returns the fit's graph, and the shard's rows as it reads them.
func (s *openShard) bind() (*graph.Graph, *inference.Evaluator, error) {
	if s.fit.graph == nil {
		schema, err := get[graph.Schema](s.folder, schemaFile)
		if err != nil {
			return nil, nil, err
		}
		if s.fit.graph, err = s.fit.compile(s.fit.plugins, schema); err != nil {
			return nil, nil, err
		}
	}
	g := s.fit.graph
	if s.evaluators[g] == nil {
		data, skip := &graph.Data{Starts: s.Starts}, max(s.fit.Skip, g.Conditioned)
		var err error
		if data.Longest() <= skip { // every row is given, and none is scored
			data.Starts = []int{0}
		} else if data, err = g.Bind(s.Table, skip); err != nil {
			return nil, nil, err
		}
		s.evaluators[g] = &inference.Evaluator{Data: data, Threads: s.worker.Threads}
		s.worker.cache.trim()
	}
	return g, s.evaluators[g], nil
}
