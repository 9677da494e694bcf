// Builds the browser app into dist/web/.
