// @ts-nocheck
// Starts Swagger UI on the service's own description.

/**
 * Swagger UI takes NDJSON for JSON, and puts its example in quotes. This plugin takes them off.
 * @param {{fn: {getSampleSchema: (...args: unknown[]) => unknown}}} system @returns {object}
 */
const plainLines = ({ fn: { getSampleSchema } }) => ({
  fn: {
    getSampleSchema(schema, type, ...rest) {
      const sample = getSampleSchema(schema, type, ...rest);
      return /ndjson|jsonl/.test(type) && typeof sample === "string" ? JSON.parse(sample) : sample;
    },
  },
});

SwaggerUIBundle({ url: new URL("openapi.yaml", document.baseURI).href, dom_id: "#reference", deepLinking: true, validatorUrl: null, plugins: [plainLines] });
