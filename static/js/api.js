const reference = document.getElementById("reference");

// Swagger UI puts a link inside each request's button, which a screen reader cannot operate.
const withoutInnerLinks = ({ React }) => ({
  components: { DeepLink: ({ text }) => React.createElement("span", null, text) },
});

// Swagger UI gives its menus no names for a screen reader, so name each after its parameter.
new MutationObserver(() => {
  for (const menu of reference.querySelectorAll("[data-param-name] select:not([aria-label])")) {
    menu.ariaLabel = menu.closest("[data-param-name]").dataset.paramName;
  }
}).observe(reference, { childList: true, subtree: true });

SwaggerUIBundle({
  domNode: reference,
  url: reference.dataset.schema,
  plugins: [withoutInnerLinks],
  deepLinking: true,
  defaultModelsExpandDepth: -1,
  validatorUrl: null, // By default the schema's address is sent to swagger.io.
});
