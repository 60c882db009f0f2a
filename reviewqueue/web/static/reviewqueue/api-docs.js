const domNode = document.getElementById("api-docs");
// With no validatorUrl of null, Swagger UI would send the schema's address to an outside service.
SwaggerUIBundle({ domNode, url: domNode.dataset.schema, validatorUrl: null, defaultModelsExpandDepth: -1 });
