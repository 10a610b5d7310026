// Package protocol holds the messages that hmmrun and its plugins exchange, as docs/protocol.md
// specifies them. Plugins written on package plugins never see it.
package protocol

// Regenerating needs buf (https://buf.build) on the PATH.
//go:generate buf generate
//go:generate buf build --as-file-descriptor-set --exclude-source-info --output ../python/hmmrun_plugin/emission.binpb

// Version is the version of the protocol. A host and a plugin must agree on it.
const Version = 1

// The environment that the host gives a plugin.
const (
	CookieVariable = "HMMRUN_PLUGIN"
	Cookie         = "emission"
	// MemoryVariable holds the inherited descriptor (on Windows, the handle) of the shared memory.
	MemoryVariable = "HMMRUN_PLUGIN_MEMORY"
)
