// Ranks the entries of search.json by whole words. Quarto's own ranking matches any substring, and weighs all pages alike.
(() => {
  const STOP_WORDS = new Set("a an and are can do does for from how i in is it my of on or the to use what with".split(" "));
  const FIELD_WEIGHTS = { section: 6, title: 2, text: 1 };
  const API_NAME_SCORE = 1e6;
  const MIN_PREFIX_LENGTH = 4;
  const PREFIX_WEIGHT = 0.3;
  const COUNT_SATURATION = 1; // BM25's k1
  const EXACT_HEADING_WEIGHT = 2;

  const stemWord = (word) =>
    word
      .replace(/iz(e|ed|es|ing|ation)$/, "is$1")
      .replace(/(?<=...)ies$/, "y")
      .replace(/(?<=..[^s])s$/, "")
      .replace(/(?<=...)(at)?(ion|ing|ed|e)$/, "");

  const splitTerms = (text) => {
    const words = text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
    const keywords = words.filter((word) => !STOP_WORDS.has(word));
    return (keywords.length ? keywords : words).map(stemWord);
  };

  const normaliseName = (name) => name.trim().replace(/^lords\.|\(\)$/g, "").replace("-", "").toLowerCase();

  // An entry of the API page is headed `name` or `Class.name`.
  const scoreApiName = (item, query) => {
    if (!item.href.startsWith("api.html#")) return 0;
    const heading = item.section.toLowerCase();
    const name = normaliseName(query);
    if (item.section === query.trim()) return 3 * API_NAME_SCORE;
    if (heading === name) return 2 * API_NAME_SCORE;
    return heading.endsWith(`.${name}`) ? API_NAME_SCORE : 0;
  };

  // The last term of a query may be incomplete, so it also matches as a prefix.
  const countMatches = (terms, term, isLast) => {
    const matchesPrefix = isLast && term.length >= MIN_PREFIX_LENGTH;
    let count = 0;
    for (const candidate of terms) {
      if (candidate === term) count += 1;
      else if (matchesPrefix && candidate.startsWith(term)) count += PREFIX_WEIGHT;
    }
    return count;
  };

  const scoreTerm = (entry, term, isLast) => {
    let score = 0;
    for (const [field, weight] of Object.entries(FIELD_WEIGHTS)) {
      const count = countMatches(entry.terms[field], term, isLast);
      score += (weight * count) / (count + COUNT_SATURATION);
    }
    return score;
  };

  // The two methods of Fuse that Quarto calls.
  class WordIndex {
    entries = [];

    add(item) {
      // A page's title counts as the heading of its introduction.
      const terms = { section: splitTerms(item.section || item.title), title: splitTerms(item.title), text: splitTerms(item.text) };
      this.entries.push({ item, terms });
    }

    search(query, { limit }) {
      const terms = splitTerms(query);
      const results = this.entries.map((entry) => {
        const scores = terms.map((term, index) => scoreTerm(entry, term, index === terms.length - 1));
        const matchCount = scores.filter((score) => score > 0).length;
        let score = scores.reduce((sum, value) => sum + value, 0) * entry.item.weight;
        if (entry.terms.section.join() === terms.join()) score *= EXACT_HEADING_WEIGHT;
        const apiScore = scoreApiName(entry.item, query);
        return { item: entry.item, matchCount: apiScore ? terms.length : matchCount, score: score + apiScore };
      });
      // Keep the entries that match the most terms: all of them, where any entry does.
      const bestMatchCount = Math.max(1, ...results.map((result) => result.matchCount));
      const matches = results.filter((result) => result.matchCount === bestMatchCount);
      return matches.sort((first, second) => second.score - first.score).slice(0, limit);
    }
  }

  window.Fuse = WordIndex;
})();
