package graph

func (c *compiler) linearNodes() {
	c.fail(c.graph.model.Range, "No exact plan", "This release has no engine for a linear latent.")
}
