package plugins

import (
	"container/list"
	"sync"
)

const (
	cacheEntries = 256
	// cacheBudget bounds the entries' total size, except that the newest few always stay: the
	// emissions of one model must not evict each other.
	cacheBudget  = 1 << 24
	cacheMinimum = 8
)

// cache remembers the values most recently used. Its zero value is ready.
type cache[K comparable, V any] struct {
	mu      sync.Mutex
	entries map[K]*list.Element
	recent  list.List
	size    int
}

type cacheEntry[K comparable, V any] struct {
	key   K
	value V
	size  int
}

func (c *cache[K, V]) get(key K) (value V, found bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	element, found := c.entries[key]
	if !found {
		return value, false
	}
	c.recent.MoveToFront(element)
	return element.Value.(cacheEntry[K, V]).value, true
}

func (c *cache[K, V]) put(key K, value V, size int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[K]*list.Element{}
	}
	if c.entries[key] != nil {
		return
	}
	c.entries[key] = c.recent.PushFront(cacheEntry[K, V]{key, value, size})
	c.size += size
	for len(c.entries) > cacheEntries || c.size > cacheBudget && len(c.entries) > cacheMinimum {
		oldest := c.recent.Remove(c.recent.Back()).(cacheEntry[K, V])
		delete(c.entries, oldest.key)
		c.size -= oldest.size
	}
}
