from frameworks.rating.rating_page import Asked as Asked
