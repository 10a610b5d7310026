package specs

import (
	"bytes"
	"fmt"
	"strconv"
	"unicode"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// The limits on a spec. Past one, it is refused before it can take much time or memory.
const (
	// MaxFileSize is the size of a spec in bytes.
	MaxFileSize = 4 << 20
	// MaxTokens is the number of words and punctuation marks; an inline number has about four.
	MaxTokens = 500_000
	// MaxWordLength is the length of a number or an unquoted name, in bytes.
	MaxWordLength = 512
	// MaxBlocks is the number of blocks and maps as written.
	MaxBlocks = 20_000
	// MaxNesting is the depth of blocks, brackets and templates.
	MaxNesting = 32
	// MaxChain is the number of operators in one expression, or of pieces in one text.
	MaxChain = 256
	// MaxWork is the cost of all expressions together. Each term of one costs about ten.
	MaxWork = 3_000_000
	// MaxVariants is the number of models, after for_each.
	MaxVariants = 1000
	// MaxValues is the number of values in all models together, inline or from npy files.
	MaxValues = 25_000_000
)

// checkSize bounds the lexer's memory, at about a hundred bytes for each token.
func checkSize(source []byte) error {
	if len(source) > MaxFileSize {
		return fmt.Errorf("it is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	tokens, inWord := 0, false
	for _, r := range string(source) {
		letter := unicode.IsLetter(r) || '0' <= r && r <= '9'
		if r != ' ' && (!letter || !inWord) {
			tokens++
		}
		inWord = letter
	}
	if tokens > MaxTokens {
		return fmt.Errorf("it has more than the limit of %d words and punctuation marks", MaxTokens)
	}
	return nil
}

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOBrace:          hclsyntax.TokenCBrace,
	hclsyntax.TokenOBrack:          hclsyntax.TokenCBrack,
	hclsyntax.TokenOParen:          hclsyntax.TokenCParen,
	hclsyntax.TokenOQuote:          hclsyntax.TokenCQuote,
	hclsyntax.TokenOHeredoc:        hclsyntax.TokenCHeredoc,
	hclsyntax.TokenTemplateInterp:  hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// checkTokens bounds the parser's recursion, which brackets and chains of operators both deepen.
func checkTokens(tokens hclsyntax.Tokens) hcl.Diagnostics {
	type level struct {
		closer hclsyntax.TokenType
		chain  int
	}
	levels, blocks := []level{{}}, 0
	for _, token := range tokens {
		inner := &levels[len(levels)-1]
		switch token.Type {
		case inner.closer:
			levels = levels[:max(1, len(levels)-1)]
		case hclsyntax.TokenComma, hclsyntax.TokenEqual:
			inner.chain = 0
		case hclsyntax.TokenNumberLit, hclsyntax.TokenIdent:
			if diags := checkWord(token); diags != nil {
				return diags
			}
		case hclsyntax.TokenOBrace:
			blocks++ // the parser can miss a closing brace after a syntax error, and so nest them all
		case hclsyntax.TokenNewline, hclsyntax.TokenComment, hclsyntax.TokenOQuote, hclsyntax.TokenColon:
		default:
			inner.chain++
		}
		if closer, opens := closers[token.Type]; opens {
			levels = append(levels, level{closer: closer})
		}
		switch {
		case len(levels)-1 > MaxNesting:
			return problem(token.Range, "Nesting too deep", "The limit is %d levels of blocks and brackets.", MaxNesting)
		case inner.chain > MaxChain:
			return problem(token.Range, "Expression too long", "The limit is %d operators in one expression, or pieces in one text.", MaxChain)
		case blocks > MaxBlocks:
			return problem(token.Range, "Too many blocks", "The limit is %d blocks and maps.", MaxBlocks)
		}
	}
	return nil
}

func checkWord(token hclsyntax.Token) hcl.Diagnostics {
	if len(token.Bytes) > MaxWordLength {
		return problem(token.Range, "Word too long", "The limit for a number or a name is %d characters.", MaxWordLength)
	}
	if token.Type != hclsyntax.TokenNumberLit {
		return nil
	}
	if e := bytes.IndexAny(token.Bytes, "eE"); e >= 0 {
		if exponent, _ := strconv.Atoi(string(token.Bytes[e+1:])); exponent > 999 || exponent < -999 {
			return outOfRange(token.Range)
		}
	}
	return nil
}

func outOfRange(at hcl.Range) hcl.Diagnostics {
	return problem(at, "Number out of range", "A number must be finite and within the limits of 64-bit floating point, about 1e-308 to 1e308 in size.")
}
